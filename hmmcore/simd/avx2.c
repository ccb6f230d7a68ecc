#ifdef __x86_64__
#define LANES 8
#define TARGET "avx2,fma"
#define NAME "avx2"
#define TABLE avx2_kernels
#include "table.h"
#endif
