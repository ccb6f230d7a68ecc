#ifdef __x86_64__
#include "avx512.h"
#include "table_of_loops.h"
#endif
