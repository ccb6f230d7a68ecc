#ifdef __x86_64__
#include "avx512.h"
#include "fft_lanes.h"
#endif
