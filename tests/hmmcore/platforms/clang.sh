#!/bin/sh
# Runs hmmcore's tests on a build by Clang. $PYTHON needs pytest, Cython and setuptools.
set -eu
export CC=clang
. "$(dirname "$0")/rebuild.sh"
"$PYTHON" -m pytest --quiet tests/hmmcore
