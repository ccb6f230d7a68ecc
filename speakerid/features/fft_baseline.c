#include "baseline.h"
#include "fft_lanes.h"
