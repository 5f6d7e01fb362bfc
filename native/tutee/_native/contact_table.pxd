# A motion's contact table says how to treat force at even phases of some of its legs. Every field
# is a float64:
#
#     for each such leg, in order: TableHeader, then its rows
#     a TableHeader with no rows

cpdef enum ContactMode:
    FREE  # it only gives way
    NEAR  # a surface may come early
    PRESS
    FOLLOW
    INSERT


cdef struct TableHeader:
    double leg
    double row_count


cdef struct ContactRow:
    double mode
    double contact  # the same number throughout one contact, and the way to it
    double direction[3]  # in which the tool pushes, in the base frame
    double force  # newtons along it
    double pull  # newtons with which a guide may draw the tool along by itself
    double tolerance  # newtons more, in any direction, that are no collision; 0 if none is expected
    double is_guided  # whether the tool yields across `direction`
    double must_resist  # whether to feel nothing along these rows is a failure
    double depth  # metres to the end of an insertion, or along the whole of a guide
    double seat  # metres by which the end may come early; on a guide, 0 until it is so near
    double aside[3]  # of an insertion: metres across to the hole, if the path slides into it
    double sprung[3]  # on a guide: newtons across `direction` that hold an earlier stroke
    double max_rate  # of the phase, per second
    double keeps_offset  # whether it is still beside the contact that it had
    double give[3]  # metres by which a push may move the tool along each axis


cdef inline const TableHeader* table_after(const TableHeader* table) noexcept nogil:
    return <const TableHeader*>(<const ContactRow*>(table + 1) + <Py_ssize_t>table.row_count)
