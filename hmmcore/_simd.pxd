cdef extern from "kernels.h" nogil:
    enum:
        PAD
        BLOCK
        PITCH
        FEW_STATES
        ARRIVALS
        RESCALE_BITS

    const double SAFE_SHARE
    const float LOWEST_SCORE
    const float MOST_SHIFT

    ctypedef struct Bands:
        ptrdiff_t states
        bint diagonal, paired
        ptrdiff_t* first
        ptrdiff_t* offsets
        double* weights

    ctypedef struct Sweep:
        const Bands* bands
        const double* matrix
        const float* emissions
        double* previous
        double* priors
        double* messages
        ptrdiff_t pitch, prior_pitch, message_pitch
        double log_scale, top
        bint unsafe
        double* arrivals

    ctypedef struct Weights:
        const float* shares
        const float* occupancy
        const float* importance

    ctypedef struct Kernels:
        const char* name
        bint standardise(const char*, ptrdiff_t, bint, ptrdiff_t, ptrdiff_t, const double*,
                         const double*, float*) noexcept nogil
        bint whiten(const char*, ptrdiff_t, bint, ptrdiff_t, ptrdiff_t, const double*,
                    const double*, double*, float*) noexcept nogil
        void transpose(const float*, ptrdiff_t, ptrdiff_t, ptrdiff_t, float*,
                       ptrdiff_t) noexcept nogil
        double pack_gaussian(const double*, const double*, ptrdiff_t, const double*, const double*,
                             float*) noexcept nogil
        void score_gaussians(const float*, const float*, ptrdiff_t, const float*, ptrdiff_t,
                             ptrdiff_t, float*) noexcept nogil
        void mix(float*, ptrdiff_t, ptrdiff_t, bint, float*) noexcept nogil
        void score_mixture(const float*, const float*, ptrdiff_t, const float*, ptrdiff_t,
                           ptrdiff_t, float*, float*) noexcept nogil
        void score_projected(const float*, const float*, float, const float*, ptrdiff_t, ptrdiff_t,
                             float*) noexcept nogil
        void pick_best(const float*, ptrdiff_t, ptrdiff_t, float*, int*) noexcept nogil
        double add_moments(const Weights*, ptrdiff_t, const float*, ptrdiff_t, const float*,
                           double*, double*) noexcept nogil
        double add_products(const Weights*, ptrdiff_t, const float*, ptrdiff_t, const float*,
                            float*, double*, double*) noexcept nogil
        double sum(const float*, ptrdiff_t) noexcept nogil
        void level(float*, ptrdiff_t, ptrdiff_t, bint, float*) noexcept nogil
        void log_step(const Bands*, const double*, const float*, double*, double*) noexcept nogil
        void linear_step(const double*, ptrdiff_t, const double*, const float*, double*,
                         double*) noexcept nogil
        void max_step(const Bands*, const double*, const float*, int*, double*) noexcept nogil
        void log_sweep(Sweep*, int, ptrdiff_t) noexcept nogil
        void linear_sweep(Sweep*, int, ptrdiff_t) noexcept nogil
        void max_sweep(Sweep*, ptrdiff_t, int*) noexcept nogil
        void chain_posteriors(const Bands*, const double*, ptrdiff_t, double*, float*,
                              double*) noexcept nogil
        void log_posteriors(const double*, const double*, ptrdiff_t, ptrdiff_t,
                            float*) noexcept nogil
        void linear_posteriors(const double*, const double*, ptrdiff_t, ptrdiff_t,
                               float*) noexcept nogil
        void log_transitions(const Bands*, const float*, const double*, const double*, ptrdiff_t,
                             double*) noexcept nogil
        void linear_transitions(ptrdiff_t, const float*, double*, const double*, ptrdiff_t,
                                double*) noexcept nogil

    ptrdiff_t padded(ptrdiff_t count)
    void advance(Sweep* sweep)


cdef const Kernels* active_kernels() noexcept nogil
