#!/usr/bin/env bash
# Runs the C++ tests under the thread sanitizer, and then those and the Python tests under the
# address and undefined-behaviour sanitizers. Assertions are on, Eigen's and the library's too.
# Long runs of learning are left out: they would take hours, and reach no more code.
set -euo pipefail
cd "$(dirname "$0")/.."
site_of() { "$1" -c "import sysconfig; print(sysconfig.get_path('purelib'))"; }
site=$(site_of python)

check_core() {
  local folder=build/sanitize/$1 flags="-g1 -D_GLIBCXX_ASSERTIONS $2"
  cmake -S . -B "$folder" -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_PREFIX_PATH="$site" \
    -DCMAKE_CXX_FLAGS="$flags -fno-sanitize-recover=all" -DPOLICYSEARCH_TESTS=ON "${@:3}"
  cmake --build "$folder" --parallel "$(nproc)"
  # GCC's runtimes fail where the kernel spreads addresses widely.
  setarch --addr-no-randomize ctest --test-dir "$folder" --output-on-failure --parallel "$(nproc)" \
    --exclude-regex 'Learner.(SwingsUp|LearnsIn|KeepsItsState)'
}

check_core thread "-O1 -fsanitize=thread"
check_core address "-O2 -fsanitize=address,undefined,float-cast-overflow" \
  -DPOLICYSEARCH_PYTHON=ON -DPython_EXECUTABLE="$(which python)"

# An environment that sees this build first, and then the packages that the tests need.
environment=build/sanitize/python
python -m venv --clear --without-pip $environment
own_site=$(site_of $environment/bin/python)
echo "$site" >"$own_site/packages.pth"
cp -r python/policysearch "$own_site"
cmake --install build/sanitize/address --prefix "$own_site"

# Python keeps memory until it exits, so leaks are left to the C++ tests. Tests that fork are left
# out too, since the sanitizer's allocator can hang in a child.
LD_PRELOAD="$(c++ -print-file-name=libasan.so) $(c++ -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=2 \
  setarch --addr-no-randomize $environment/bin/python -m pytest -q --capture=sys \
  --numprocesses "$(nproc)" --dist worksteal --timeout 900 \
  -k "not (solve or monte_carlo or endless or learned_through or serve_large)" \
  tests/fuzz/test_{arrays,options,states}.py tests/conformance/test_options.py tests/files/test_saved.py \
  tests/{control,estimate,experience,function,model,policy} tests/tabular/test_mdp.py \
  tests/episodic/test_{population,primitives}.py tests/env/test_{native,system}.py "$@"
