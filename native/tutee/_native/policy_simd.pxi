# Arithmetic on eight floats at once (one in each lane), and random numbers.

cdef extern from *:
    """
    #pragma GCC diagnostic ignored "-Wpsabi"
    typedef float tutee_lanes __attribute__((vector_size(32), aligned(4)));
    static const tutee_lanes TUTEE_ZERO = {0};
    #define tutee_positive(x) (-__builtin_convertvector((x) > 0, tutee_lanes))
    """
    ctypedef float lanes "tutee_lanes"
    const lanes ZERO "TUTEE_ZERO"
    lanes positive "tutee_positive"(lanes x) nogil  # 1 where x > 0, else 0

cdef enum:
    LANES = 8


cdef inline lanes broadcast(float x) noexcept nogil:
    return ZERO + x


cdef inline float total(lanes x) noexcept nogil:
    cdef float* f = <float*> &x
    return ((f[0] + f[4]) + (f[2] + f[6])) + ((f[1] + f[5]) + (f[3] + f[7]))


cdef inline lanes at_least(lanes x, lanes floor) noexcept nogil:
    cdef lanes above = positive(x - floor)
    return above * x + (1 - above) * floor


cdef inline lanes clamp(lanes x, float bound) noexcept nogil:
    return -at_least(-at_least(x, broadcast(-bound)), broadcast(-bound))


cdef inline lanes square_root(lanes x) noexcept nogil:
    cdef float* f = <float*> &x
    cdef int lane
    for lane in range(LANES):
        f[lane] = sqrtf(f[lane])
    return x


cdef inline lanes exponential(lanes x) noexcept nogil:
    """e^x within 2% on [-10, 10], as (e^(x/32))^32, and flat below -25."""
    x = at_least(x, broadcast(-25)) * broadcast(1.0 / 32)
    x = 1 + x * (1 + x * (broadcast(0.5) + x * broadcast(1.0 / 6)))
    for _ in range(5):
        x = x * x
    return x


cdef inline uint64_t next_bits(uint64_t* seed) noexcept nogil:
    seed[0] = seed[0] * 6364136223846793005ULL + 1442695040888963407ULL
    return seed[0] >> 40  # the top 24 bits are the good ones


cdef inline float uniform(uint64_t* seed) noexcept nogil:
    """In (0, 1]."""
    return (next_bits(seed) + 1) / <float> 16777216


cdef inline int random_below(uint64_t* seed, int count) noexcept nogil:
    return <int> ((next_bits(seed) * count) >> 24)


cdef inline float normal(uint64_t* seed) noexcept nogil:
    return 2 * (uniform(seed) + uniform(seed) + uniform(seed)) - 3
