#!/bin/sh
# Runs hmmcore's tests under AddressSanitizer and UBSan.
# $PYTHON needs pytest, Cython and setuptools.
set -eu
export CC=gcc
export LDFLAGS="-fsanitize=address,undefined,float-cast-overflow"
export CFLAGS="$LDFLAGS -fno-sanitize-recover=all -DHMMCORE_RECYCLE=0"
. "$(dirname "$0")/rebuild.sh"
nm -D hmmcore/_simd.*.so | grep -q __asan_report

# Python itself is not instrumented, so the runtime is preloaded; and it never frees everything.
# Fresh memory is filled with 0xff, a NaN, which exposes any answer that depends on it.
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0:malloc_fill_byte=255:max_malloc_fill_size=100000000 \
    "$PYTHON" -m pytest --quiet --capture=sys tests/hmmcore
