#ifdef __x86_64__
#define LANES 16
#define TARGET "avx512f,avx512dq,avx2,fma"
#define NAME "avx512"
#define TABLE avx512_kernels
#include "table.h"
#endif
