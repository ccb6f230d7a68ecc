#include "kernels.h"

extern const Kernels baseline_kernels, avx2_kernels, avx512_kernels;

const Kernels *supported_kernels(int index) {
    if (index == 0) return &baseline_kernels;
#ifdef __x86_64__
    /* These also check that the operating system saves the wide registers. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return NULL;
    if (index == 1) return &avx2_kernels;
    if (index == 2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
        return &avx512_kernels;
#endif
    return NULL;
}
