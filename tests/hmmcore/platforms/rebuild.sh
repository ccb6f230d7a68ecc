# Sourced by the scripts beside it. Builds a copy of hmmcore with $CC and $CFLAGS, and enters it.
PYTHON=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
cd "$(dirname "$0")/../../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tar -c --exclude='*.so' --exclude=__pycache__ \
    LICENSE README.md data_specs docs hmmcore pyproject.toml setup.py tests/hmmcore | tar -x -C "$work"
cd "$work"
"$PYTHON" setup.py --quiet build_ext --inplace
