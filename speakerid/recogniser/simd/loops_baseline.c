#include "baseline.h"
#include "table_of_loops.h"
