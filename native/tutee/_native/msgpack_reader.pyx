"""Reads MessagePack without the GIL, and without making a Python object of each number."""

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, strlen

import numpy as np


cdef enum Kind:
    BROKEN, NUMBER, ARRAY, MAP, OTHER


cdef struct Reader:
    const uint8_t* at
    const uint8_t* end
    double number  # of the last NUMBER
    uint64_t length  # of the last ARRAY or MAP


cdef inline bint take(Reader* reader, int size, uint64_t* bits) noexcept nogil:
    """Reads a big-endian integer of `size` bytes."""
    cdef int i
    if reader.end - reader.at < size:
        return False
    bits[0] = 0
    for i in range(size):
        bits[0] = bits[0] << 8 | reader.at[i]
    reader.at += size
    return True


cdef inline Kind skip(Reader* reader, uint64_t size) noexcept nogil:
    if <uint64_t>(reader.end - reader.at) < size:
        return BROKEN
    reader.at += size
    return OTHER


cdef inline Kind read_number(Reader* reader, uint64_t tag) noexcept nogil:
    """The tags run: float 32 and 64, unsigned 8 to 64, signed 8 to 64."""
    cdef int size = 1 << (tag & 3)
    cdef uint64_t bits
    cdef uint32_t single_bits
    cdef float single
    if not take(reader, size, &bits):
        return BROKEN
    if tag == 0xCB:
        memcpy(&reader.number, &bits, 8)
    elif tag == 0xCA:
        single_bits = <uint32_t>bits
        memcpy(&single, &single_bits, 4)
        reader.number = single
    elif tag < 0xD0:
        reader.number = bits
    else:
        reader.number = <int64_t>(bits << (64 - 8 * size)) >> (64 - 8 * size)
    return NUMBER


cdef Kind read(Reader* reader) noexcept nogil:
    """Moves past one value; for an array or a map, past its header only."""
    cdef uint64_t tag, size
    if not take(reader, 1, &tag) or tag == 0xC1:
        return BROKEN
    if tag < 0x80 or tag >= 0xE0:
        reader.number = <signed char>tag
        return NUMBER
    if 0xCA <= tag <= 0xD3:
        return read_number(reader, tag)
    if tag < 0xA0:
        reader.length = tag & 0x0F
        return MAP if tag < 0x90 else ARRAY
    if tag >= 0xDC:
        if not take(reader, 2 << (tag & 1), &reader.length):
            return BROKEN
        return ARRAY if tag < 0xDE else MAP
    if tag <= 0xC3:  # short text, nil or a boolean
        return skip(reader, tag & 0x1F if tag < 0xC0 else 0)
    if 0xD4 <= tag <= 0xD8:  # an extension of a fixed size
        return skip(reader, 1 + (1 << (tag - 0xD4)))
    # Bytes, extensions and text, each with a length of 1, 2 or 4 bytes.
    if not take(reader, 1 << (tag - 0xD9 if tag >= 0xD9 else (tag - 0xC4) % 3), &size):
        return BROKEN
    return skip(reader, size + (0xC7 <= tag <= 0xC9))


cdef bint skip_value(Reader* reader) noexcept nogil:
    """Moves past one value, with all that it holds."""
    cdef uint64_t left = 1
    cdef Kind kind
    while left:
        kind = read(reader)
        if kind == BROKEN:
            return False
        left += (reader.length if kind == ARRAY else 2 * reader.length if kind == MAP else 0) - 1
    return True


cdef bint is_text(Reader reader, const char* text) noexcept nogil:
    """Whether the next value is this text, under any of the four headers that text may have."""
    cdef const uint8_t* start = reader.at
    cdef Py_ssize_t size = strlen(text)
    if read(&reader) != OTHER or not (0xA0 <= start[0] < 0xC0 or 0xD9 <= start[0] <= 0xDB):
        return False
    start += 1 if start[0] < 0xC0 else 1 + (1 << (start[0] - 0xD9))
    return reader.at - start == size and memcmp(start, text, size) == 0


cdef bint is_stop(const uint8_t* message, size_t size) noexcept nogil:
    """Whether a message is one whole map, whose method is `robot.stop`."""
    cdef Reader reader = Reader(message, message + size, NAN, 0)
    cdef bint is_method, found = False
    if read(&reader) != MAP:
        return False
    cdef uint64_t entries = reader.length
    for _ in range(entries):
        is_method = is_text(reader, b"method")
        if not skip_value(&reader):
            return False
        if is_method:
            found = is_text(reader, b"robot.stop")
        if not skip_value(&reader):
            return False
    return found and reader.at == reader.end


cdef Reader reader_of(const uint8_t[::1] message) noexcept:
    cdef const uint8_t* start = &message[0] if message.shape[0] else NULL
    return Reader(start, start + message.shape[0], NAN, 0)


def count_values(const uint8_t[::1] message):
    """How many values a message holds, and how many of them are neither numbers nor arrays."""
    cdef Reader reader = reader_of(message)
    cdef uint64_t values = 0, others = 0
    cdef Kind kind
    with nogil:
        while True:
            kind = read(&reader)
            if kind == BROKEN:
                break
            values += 1
            others += kind != NUMBER and kind != ARRAY
    return values, others


cdef bint fill(Reader* reader, double[:, ::1] table) noexcept nogil:
    cdef Py_ssize_t row, column
    for row in range(table.shape[0]):
        if read(reader) != ARRAY or reader.length != <uint64_t>table.shape[1]:
            return False
        for column in range(table.shape[1]):
            if read(reader) != NUMBER:
                return False
            table[row, column] = reader.number
    return True


def numbers(const uint8_t[::1] message):
    """An array of numbers, or of equal rows of them, as float64. None for anything else."""
    cdef Reader reader = reader_of(message)
    cdef Reader ahead = reader
    if read(&ahead) != ARRAY:
        return None
    cdef uint64_t rows = 1, length = ahead.length
    cdef Reader first_row = ahead
    cdef bint is_table = length > 0 and read(&ahead) == ARRAY
    if is_table:
        reader, rows, length = first_row, length, ahead.length
    if rows * (length + 1) > <uint64_t>message.shape[0]:  # each value takes a byte at the least
        return None
    result = np.empty((rows, length))
    cdef double[:, ::1] table = result
    cdef bint is_whole
    with nogil:
        is_whole = fill(&reader, table)
    if not is_whole:
        return None
    return result if is_table else result[0]
