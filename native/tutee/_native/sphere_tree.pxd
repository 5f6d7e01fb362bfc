from tutee._native.lanes cimport LANES


cdef enum:
    MAX_DEPTH = 24


cdef struct Node:  # up to eight spheres; a lane that is not used has a large negative radius
    float x[LANES]
    float y[LANES]
    float z[LANES]
    float radius[LANES]
    int child[LANES]  # the node of the spheres inside this one, from the tree's first; 0 for a leaf
