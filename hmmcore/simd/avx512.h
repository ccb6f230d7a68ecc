#define LANES 16
#define TARGET "avx512f,avx512dq,avx2,fma"
#define NAME "avx512"
#define FOR_THIS_SET(name) avx512_##name
