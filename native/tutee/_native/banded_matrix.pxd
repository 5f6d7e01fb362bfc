# Symmetric positive definite matrices with three diagonals on each side of the main one.
# Row i holds A[i, i], A[i, i-1], A[i, i-2], A[i, i-3], with zeros for what lies outside.

from libc.math cimport log

cdef enum:
    BAND = 4


cdef inline void add_outer(double* band, const double* w, double weight) noexcept nogil:
    """Adds weight w wᵀ to the four rows that begin at `band`."""
    cdef int i, j
    for i in range(BAND):
        for j in range(i + 1):
            band[i * BAND + j] += weight * w[i] * w[i - j]


cdef inline void factor(
    const double* band, Py_ssize_t count, double* lower, const double* b, double* x
) noexcept nogil:
    """A = L D Lᵀ, where L has a unit diagonal. `lower` gets L, with 1 / D as its diagonal.

    While it waits for each division, it also sets x to L⁻¹ b.
    """
    # Each row waits for the one before, so what it needs of earlier rows stays in registers.
    cdef double inverse1 = 0, inverse2 = 0, inverse3 = 0, l11 = 0, l12 = 0, l21 = 0
    cdef double near, middle, far, pivot  # this row of L D
    cdef double x1 = 0, x2 = 0, x3 = 0
    cdef Py_ssize_t i
    for i in range(count):
        far = band[3]
        middle = band[2] - far * l21
        near = band[1] - far * l12 - middle * l11
        l21, l11, l12 = l11, near * inverse1, middle * inverse2
        pivot = band[0] - far * far * inverse3 - middle * l12 - near * near * inverse1
        if not pivot > 1e-15 * band[0]:  # rounding can make it negative
            pivot = 1e-15 * band[0]
        lower[1], lower[2], lower[3] = l11, l12, far * inverse3
        inverse1, inverse2, inverse3 = 1 / pivot, inverse1, inverse2
        lower[0] = inverse1
        x1, x2, x3 = b[i] - lower[3] * x3 - l12 * x2 - l11 * x1, x1, x2
        x[i] = x1
        band += BAND
        lower += BAND


cdef inline double log_determinant(const double* lower, Py_ssize_t count) noexcept nogil:
    cdef double total = 0, product = 1
    cdef Py_ssize_t i
    for i in range(count):
        product *= lower[i * BAND]
        if not 1e-200 < product < 1e200:  # a logarithm for each row would cost more than factoring
            total, product = total + log(product), 1
    return -total - log(product)


cdef inline double explained(const double* lower, Py_ssize_t count, const double* b) noexcept nogil:
    """bᵀ A⁻¹ b: how much of the sum of squares a least-squares fit accounts for."""
    cdef double x1 = 0, x2 = 0, x3 = 0, total = 0
    cdef Py_ssize_t i
    for i in range(count):
        x1, x2, x3 = b[i] - lower[3] * x3 - lower[2] * x2 - lower[1] * x1, x1, x2
        total += x1 * x1 * lower[0]
        lower += BAND
    return total


cdef inline double solve(
    const double* band, Py_ssize_t count, double* lower, const double* b, double* x
) noexcept nogil:
    """Factors A into `lower`, sets x to A⁻¹ b, and returns what that explains."""
    cdef double owed1 = 0, owed2 = 0, owed3 = 0, value, total = 0  # owed by the next three rows
    cdef const double* row
    cdef Py_ssize_t i
    factor(band, count, lower, b, x)
    for i in range(count - 1, -1, -1):
        row = lower + i * BAND
        total += x[i] * x[i] * row[0]
        x[i] = value = x[i] * row[0] - owed1
        owed1, owed2, owed3 = owed2 + row[1] * value, owed3 + row[2] * value, row[3] * value
    return total
