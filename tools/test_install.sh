#!/usr/bin/env bash
# Builds an sdist and a wheel from it, installs that in a new environment, and runs the main job
# outside the checkout. It builds for AVX2 or less, so the other tests' instruction set is not the
# only one that is tried.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

best=$(python -c "from policysearch._cpu import BEST_HERE; print(BEST_HERE)")
POLICYSEARCH_ISA=${best/avx512/avx2} python -m build --outdir "$scratch" "$checkout" >"$scratch/log" 2>&1 ||
  { cat "$scratch/log"; exit 1; }

cd "$scratch"
python -m venv user
user/bin/pip install --quiet ./*.whl hypothesis pytest pytest-timeout scikit-learn scipy
user/bin/policysearch info
user/bin/policysearch train Pendulum-v1 --out run --json |
  python -c "import json, sys; sys.exit(json.load(sys.stdin)['mean_return'] < -200)"
test -s run/curve.png
user/bin/pytest -q "$checkout"/tests/{function,policy,estimate,control,model} "$checkout/tests/env/test_native.py"
