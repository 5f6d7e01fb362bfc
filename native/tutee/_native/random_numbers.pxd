# A linear congruential generator, whose whole state is the seed.

from libc.stdint cimport uint64_t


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
