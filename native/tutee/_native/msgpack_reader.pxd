from libc.stdint cimport uint8_t


cdef bint is_stop(const uint8_t* message, size_t size) noexcept nogil
