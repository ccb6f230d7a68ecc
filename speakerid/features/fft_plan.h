/* What the vector FFT is told, and its build for each of hmmcore's instruction sets. */
#include <stddef.h>

enum { POINT_BYTES = 128 }; /* a complex number in each lane of the widest vector */

typedef struct {
    ptrdiff_t length, hop, n; /* n is half the FFT size, a power of two */
    float preemphasis;
    const float *window; /* length */
    const float *turns;  /* n pairs: the cosine and sine of -pi k / n */
    const int *reversed; /* n indices with their bits reversed */
    void *scratch;       /* n + 1 points, aligned to a cache line */
} Plan;

typedef struct {
    const char *instruction_set;
    void (*fill)(const Plan *plan, const float *samples, ptrdiff_t frames, float *power);
} Transform;

extern const Transform baseline_transform, avx2_transform, avx512_transform;

#ifdef __x86_64__
#define EVERY_TRANSFORM &baseline_transform, &avx2_transform, &avx512_transform
#else
#define EVERY_TRANSFORM &baseline_transform
#endif
