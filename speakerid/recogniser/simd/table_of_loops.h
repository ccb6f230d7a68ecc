/* Builds the table for one instruction set. Include baseline.h, avx2.h or avx512.h first. */
#include "loops.h"
#include "vector.h"
#include "elementary.h"

INLINE float total(Floats x) { return lane_sum(widen(x)); }

#include "float_loops.h"
#include "packed_loops.h"

const Loops FOR_THIS_SET(loops) = {
    NAME,     subtract_noise, take_roots,    weigh_rows,    mix_in,
    compress, byte_products,  add_byte_rows, nibble_cosine, add_differing_bits,
};
