#!/usr/bin/env bash
# Builds an sdist and a release wheel from it, installs that in a new environment, and does what a
# new user would outside the checkout: first with no extras, and then with all of them.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

POLICYSEARCH_ISA=all CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) python -m build --outdir "$scratch" "$checkout" \
  >"$scratch/log" 2>&1 || { cat "$scratch/log"; exit 1; }

cd "$scratch"
python -m venv user
. user/bin/activate
wheel=$(echo ./*.whl)
pip install --quiet "$wheel" hypothesis pytest pytest-timeout pytest-xdist scikit-learn scipy
policysearch info
policysearch train Pendulum-v1 --out run --json |
  python -c "import json, sys; sys.exit(json.load(sys.stdin)['mean_return'] < -200)"
policysearch export run
policysearch render run
test -s run/curve.png -a -s run/policy.h -a -s run/policy.gif
python "$checkout/tools/test_levels.py" --numprocesses "$(nproc)"
if [ "$(uname -m)" = x86_64 ]; then
  qemu-x86_64 -cpu Nehalem "$(which python)" -m policysearch info | grep -E "instruction_set +baseline"
fi

cp "$checkout"/examples/own_system/*.* .
cc -std=c99 -pedantic -Wall -Werror -shared -fPIC plant.c -o libplant.so \
  -I"$(python -c 'import policysearch; print(policysearch.get_include())')"
python warm_start.py

pip install --quiet "${wheel}[all]"
python quadrotor.py
cc -std=c99 -pedantic -Wall -Werror fly.c -o fly -lm
./fly
MUJOCO_GL=osmesa python arm.py
test -s arm.gif
