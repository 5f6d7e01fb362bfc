from tutee._native.rigid_motion cimport Pose, vector


cdef enum:
    MAX_FRAMES = 40  # with the base, which is frame 0
    MAX_PARTS = 64
    MAX_COLUMNS = 24  # the joints and the gripper's opening, rounded up to whole lanes


cdef struct Frame:  # turns about its own z, or slides along it, by offset + scale × a position
    Pose origin  # in the parent
    int parent, column
    bint slides


cdef struct Part:
    vector centre  # of the sphere that contains it, in its frame
    float radius
    int frame
    int tree  # the index of its first node


cdef struct BodyModel:  # followed in memory by the nodes of every part's tree
    int frame_count, part_count
    Frame frames[MAX_FRAMES]
    float scale[MAX_FRAMES]
    float offset[MAX_FRAMES]
    Part parts[MAX_PARTS]
    # The most that a unit of the frame's joint moves any sphere of the part; 0 if it does not.
    float lever[MAX_FRAMES][MAX_PARTS]
    unsigned char common_frame[MAX_PARTS][MAX_PARTS]  # the last one that carries both parts


cdef struct Obstacle:  # a box or a cylinder, grown by `rounding`; a sphere is a grown point
    Pose inverse  # the base, in its frame
    vector half_size  # of the box, or of the box round the cylinder
    float rounding
    bint is_cylinder


cdef struct Model:
    const BodyModel* body
    const Obstacle* obstacles
    int obstacle_count
    # (others, parts in whole lanes): metres by which the two may overlap. A negative one keeps them
    # apart. The others are the parts, and then the obstacles.
    const float* allowed


cdef struct Contact:
    int part  # -1 if there is none
    int other
    float share  # of the way


cdef class Checker:
    cdef Model model
    cdef object arrays  # keeps alive what the model points to


cdef Contact contact_at(const Model* model, const float* position) noexcept nogil
cdef Contact contact_between(
    const Model* model, const float* start, const float* end
) noexcept nogil
