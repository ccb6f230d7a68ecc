cdef bint factorise(const double* matrix, ptrdiff_t size, double* root) noexcept nogil
cdef void solve(const double* root, const double* right, ptrdiff_t size,
                double* result) noexcept nogil
