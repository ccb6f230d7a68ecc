/* The recogniser's vector loops, as a table for each of hmmcore's instruction sets.
 * No loop reads or writes beyond the sizes that it is given. A pitch is counted in values. */
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *instruction_set;

    /* Takes from each column the mean of its `quietest` values, leaving at least `least_kept` of
     * each. No value may be negative. */
    void (*subtract_noise)(const float *power, ptrdiff_t frames, ptrdiff_t bands,
                           ptrdiff_t quietest, float least_kept, float *clean);
    /* x = ((x * gain + floor)^root - 1) / root. Returns the sum of log(x * gain + floor). */
    float (*take_roots)(float *x, ptrdiff_t size, float gain, float floor, float root);
    /* sum = weights @ rows */
    void (*weigh_rows)(const float *weights, ptrdiff_t count, const float *rows, ptrdiff_t pitch,
                       ptrdiff_t size, float *sum);
    /* x = x * keep + other * add. Returns the sum of the squares of the new x. */
    float (*mix_in)(float *x, float keep, const float *other, float add, ptrdiff_t size);
    /* x = x * gain, to the power 3/4, with its sign. */
    void (*compress)(float *x, ptrdiff_t size, float gain);

    /* products = vectors @ rows.T */
    void (*byte_products)(const int8_t *rows, ptrdiff_t count, ptrdiff_t size, const float *vectors,
                          ptrdiff_t vector_count, float *products);
    /* sum += weights @ rows */
    void (*add_byte_rows)(const float *weights, const int8_t *rows, ptrdiff_t count, ptrdiff_t size,
                          float *sum);
    /* A vector's product with a packed direction: first the low halves of the bytes, then the
     * high ones, each less 7.5, and all scaled to length 1. */
    float (*nibble_cosine)(const uint8_t *packed, const float *vector, ptrdiff_t size);
    /* Adds to each distance the number of bits in which its word differs from `own`. */
    void (*add_differing_bits)(const uint64_t *words, ptrdiff_t count, uint64_t own,
                               uint32_t *distances);
} Loops;

extern const Loops baseline_loops, avx2_loops, avx512_loops;

#ifdef __x86_64__
#define EVERY_TABLE &baseline_loops, &avx2_loops, &avx512_loops
#else
#define EVERY_TABLE &baseline_loops
#endif
