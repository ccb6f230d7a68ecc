#!/bin/sh
# Cross-compiles the kernels for AArch64 and checks them under QEMU.
# On Debian: apt-get install gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
set -eu
cd "$(dirname "$0")/../../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

aarch64-linux-gnu-gcc -O3 -ffp-contract=fast -fno-math-errno -Wall -Wextra -Werror -static \
    -Ihmmcore/simd hmmcore/simd/*.c tests/hmmcore/platforms/kernel_checks.c -lm -o "$work/checks"
qemu-aarch64 "$work/checks"
