#define LANES 8
#define TARGET "avx2,fma"
#define NAME "avx2"
#define FOR_THIS_SET(name) avx2_##name
