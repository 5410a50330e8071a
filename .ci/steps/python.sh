#!/usr/bin/env bash
# The Python package, from a wheel that is installed outside the checkout, and from a git URL.
set -euo pipefail
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target} PIP_DISABLE_PIP_VERSION_CHECK=1
cd "$work"
python3 -m venv venv
PATH=$work/venv/bin:$PATH

echo "--- from the folder"
pip wheel -q --no-deps -w wheels "$root/tools/python"
pip install -q wheels/gpuas-*-abi3-*.whl pytest==9.2.0 mypy==2.5.0 ruff==0.17.8
pytest -q -W error -p no:cacheprovider "$root/tools/python/tests"
package=$(python -c 'import gpuas; print(*gpuas.__path__)')
ruff check --no-cache "$package"
mypy --strict -p gpuas
mypy --strict "$root"/examples/python/*.py
python -m mypy.stubtest gpuas._native

if [ -n "${GPUAS_SHARED:-}" ]; then
    echo "--- on ptxas's code"
    for chip in sm_52 sm_90; do
        cubin=$GPUAS_SHARED/kernels/objects/saxpy.$chip.cubin
        python -W error "$root/examples/python/slow_down.py" "$cubin" slow.cubin
        # The file has changed, but nvdisasm, which shows no control codes, reads the same instructions.
        cmp -s "$cubin" slow.cubin && exit 1
        nvdisasm "$cubin" >before.txt
        nvdisasm slow.cubin | diff before.txt -
    done
fi

# A debug build reuses the dependencies of the tests, which keeps this short.
echo "--- from git"
pip uninstall -q -y gpuas
MATURIN_PEP517_ARGS="--profile dev" pip install -q "git+file://$root#subdirectory=tools/python"
python "$root/examples/python/polynomial.py"
