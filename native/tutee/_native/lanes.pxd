# Arithmetic on eight floats at once, one in each lane. The operators are the compiler's own.

from libc.math cimport fabsf, sqrtf


cdef extern from *:
    """
    #pragma GCC diagnostic ignored "-Wpsabi"
    typedef float tutee_lanes __attribute__((vector_size(32), aligned(4)));
    static const tutee_lanes TUTEE_ZERO = {0};
    #define tutee_positive(x) (-__builtin_convertvector((x) > 0, tutee_lanes))
    #define tutee_lowest_bit __builtin_ctz
    #if defined(__SSE2__)
    typedef float tutee_half __attribute__((vector_size(16)));
    #define tutee_signs(x) ({ tutee_lanes v = (x); \\
        __builtin_ia32_movmskps((tutee_half){v[0], v[1], v[2], v[3]}) \\
        | __builtin_ia32_movmskps((tutee_half){v[4], v[5], v[6], v[7]}) << 4; })
    #else
    #define tutee_signs(x) ({ tutee_lanes v = (x); unsigned bits = 0; \\
        for (int i = 0; i < 8; i++) bits |= !!__builtin_signbitf(v[i]) << i; bits; })
    #endif
    """
    ctypedef float lanes "tutee_lanes"
    const lanes ZERO "TUTEE_ZERO"
    lanes positive "tutee_positive"(lanes x) nogil  # 1 where x > 0, else 0
    unsigned negative_bits "tutee_signs"(lanes x) nogil  # bit i is set if lane i is negative
    int lowest_bit "tutee_lowest_bit"(unsigned bits) nogil


cdef enum:
    LANES = 8


cdef inline lanes broadcast(float x) noexcept nogil:
    return x - ZERO


cdef inline lanes load(const float* values) noexcept nogil:
    return (<const lanes*>values)[0]


cdef inline void store(float* values, lanes x) noexcept nogil:
    (<lanes*>values)[0] = x


cdef inline lanes maximum(lanes x, lanes y) noexcept nogil:
    cdef float* a = <float*>&x
    cdef float* b = <float*>&y
    cdef int lane
    for lane in range(LANES):
        a[lane] = a[lane] if a[lane] > b[lane] else b[lane]
    return x


cdef inline lanes minimum(lanes x, lanes y) noexcept nogil:
    cdef float* a = <float*>&x
    cdef float* b = <float*>&y
    cdef int lane
    for lane in range(LANES):
        a[lane] = a[lane] if a[lane] < b[lane] else b[lane]
    return x


cdef inline lanes absolute(lanes x) noexcept nogil:
    cdef float* a = <float*>&x
    cdef int lane
    for lane in range(LANES):
        a[lane] = fabsf(a[lane])
    return x


cdef inline lanes square_root(lanes x) noexcept nogil:
    cdef float* a = <float*>&x
    cdef int lane
    for lane in range(LANES):
        a[lane] = sqrtf(a[lane])
    return x


cdef inline float total(lanes x) noexcept nogil:
    cdef float* f = <float*> &x
    return ((f[0] + f[4]) + (f[2] + f[6])) + ((f[1] + f[5]) + (f[3] + f[7]))


cdef inline lanes clamp(lanes x, float bound) noexcept nogil:
    return minimum(maximum(x, broadcast(-bound)), broadcast(bound))


cdef inline lanes exponential(lanes x) noexcept nogil:
    """e^x within 2% on [-10, 10], as (e^(x/32))^32, and flat below -25."""
    x = maximum(x, broadcast(-25)) * broadcast(1.0 / 32)
    x = 1 + x * (1 + x * (broadcast(0.5) + x * broadcast(1.0 / 6)))
    for _ in range(5):
        x = x * x
    return x
