#ifdef __x86_64__
#include "avx2.h"
#include "table_of_loops.h"
#endif
