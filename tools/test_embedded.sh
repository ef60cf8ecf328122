#!/usr/bin/env bash
# Builds examples/embedded in both ways, with flags unlike the core's: on an installed package, and
# with add_subdirectory for aarch64, where it runs the core's tests on NEON under qemu-user too.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
site=$(python -c "import sysconfig; print(sysconfig.get_path('purelib'))")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

build() {
  { cmake -S "$checkout/examples/embedded" -G Ninja -B "$@" && cmake --build "$1" -j "$(nproc)"; } >log 2>&1 ||
    { cat log; exit 1; }
}

cmake --install "$checkout/build/core" --prefix installed >/dev/null
if nm -C --defined-only installed/lib*/libpolicysearch_core.a | grep -m1 '\bEigen::'; then
  echo "The core shares Eigen's symbols with its users." && exit 1
fi
build debug -DCMAKE_PREFIX_PATH="$scratch/installed" -DCMAKE_CXX_FLAGS="-O0 -D_GLIBCXX_ASSERTIONS"
build fast -DCMAKE_PREFIX_PATH="$scratch/installed" -DCMAKE_CXX_FLAGS="-Ofast -march=native"
debug/simulator from-cpp.safetensors
python "$checkout/examples/embedded/distil.py" from-cpp.safetensors from-python.safetensors
fast/simulator again.safetensors from-python.safetensors

build arm --toolchain "$checkout/cmake/aarch64-linux-gnu.cmake" -DPOLICYSEARCH_SOURCE="$checkout" \
  -DCMAKE_PREFIX_PATH="$site" -DPOLICYSEARCH_TESTS=ON -DCMAKE_CXX_FLAGS=-ffast-math
# Emulated NEON is hundreds of times slower, which rules out long runs such as the simulator's.
qemu-aarch64 -L /usr/aarch64-linux-gnu arm/policysearch/tests/cpp/policysearch_tests \
  --gtest_brief=1 --gtest_filter='-Learner.*:Replay.*'
