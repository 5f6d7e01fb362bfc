# A function that returns `vectorised` returns nothing, and is compiled once for each width of
# vector instruction. The loader picks the widest that the processor has.
cdef extern from *:
    """
    #include <stdlib.h>
    #if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
    #define TUTEE_VECTORISED __attribute__((flatten, \
        target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"))) void
    #else
    #define TUTEE_VECTORISED void
    #endif
    """
    ctypedef void vectorised "TUTEE_VECTORISED"
