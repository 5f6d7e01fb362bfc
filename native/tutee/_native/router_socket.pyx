"""A ROUTER's input and output, so that a stop is read even while Python cannot run.

The event loop receives and sends here. A watcher thread, which never takes the GIL, receives in its
place whenever the loop is late. Whichever of them meets a `robot.stop` tells control at once.
"""

import ctypes
import mmap
import os

import zmq

from cpython.buffer cimport PyBuffer_FillInfo
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock, PyThread_type_lock
)
from libc.errno cimport EINTR, errno
from libc.stdint cimport int64_t, uint8_t, uint64_t, uintptr_t
from libc.stdio cimport FILE, fclose, fopen, getline
from libc.stdlib cimport free
from libc.string cimport memcpy, memset, strstr
from posix.unistd cimport close, usleep

from tutee._native.clock cimport nanoseconds
from tutee._native.shared_memory cimport Link, Memory, acquire, increment, release
from tutee._native.msgpack_reader cimport is_stop


cdef extern from "<poll.h>" nogil:
    cdef struct pollfd:
        int fd
        short events
    enum:
        POLLIN
    int poll(pollfd* fds, unsigned long count, int milliseconds)


cdef extern from "<sys/eventfd.h>" nogil:
    int eventfd_read(int fd, uint64_t* value)
    int eventfd_write(int fd, uint64_t value)


cdef enum:  # from zmq.h, which pyzmq does not ship
    ZMQ_MORE = 1
    ZMQ_SRCFD = 2
    ZMQ_DONTWAIT = 1
    ZMQ_SNDMORE = 2
    ZMQ_EVENTS = 15
    ZMQ_POLLIN = 1


cdef enum:
    MAX_FRAMES = 32768  # received, and not yet collected by the loop
    MAX_BYTES = 268435456  # the same
    MAX_ROUTE = 8  # frames before a request, of at most 255 bytes each
    MAX_STOP = 8192  # bytes; room for the longest id
    ZERO_COPY = 65536  # bytes, from which a request stays in ZeroMQ's buffer
    LOOP_QUOTA = 4  # messages of one connection that end a round
    WATCHER_QUOTA = 2
    FD_BUCKETS = 1024
    WATCH_EVERY_US = 1000
    LATE_NS = 500000  # since the loop last received


cdef struct Message:  # zmq_msg_t
    int64_t opaque[8]


ctypedef void (*Finalizer)(void* data, void* hint) noexcept nogil


cdef struct Library:
    int (*msg_init)(Message*) noexcept nogil
    int (*msg_init_data)(Message*, void*, size_t, Finalizer, void*) noexcept nogil
    int (*msg_recv)(Message*, void*, int) noexcept nogil
    int (*msg_send)(Message*, void*, int) noexcept nogil
    int (*msg_move)(Message*, Message*) noexcept nogil
    int (*msg_close)(Message*) noexcept nogil
    char* (*msg_data)(Message*) noexcept nogil
    size_t (*msg_size)(Message*) noexcept nogil
    int (*msg_get)(Message*, int) noexcept nogil
    const char* (*msg_gets)(Message*, const char*) noexcept nogil
    int (*send)(void*, const void*, size_t, int) noexcept nogil
    int (*getsockopt)(void*, int, void*, size_t*) noexcept nogil


cdef void load(Library* library):
    """The very libzmq that pyzmq uses: its extension's handle finds what that is linked to."""
    cdef uintptr_t address
    extension = ctypes.CDLL(zmq.backend.cython._zmq.__file__)
    names = """msg_init msg_init_data msg_recv msg_send msg_move msg_close msg_data msg_size msg_get
    msg_gets send getsockopt"""  # in the order of the struct
    for i, name in enumerate(names.split()):
        address = ctypes.cast(extension[f"zmq_{name}"], ctypes.c_void_p).value
        memcpy(<char*>library + <int>i * sizeof(address), &address, sizeof(address))


cdef Library lib
load(&lib)


cdef struct Frame:
    Message message
    bint is_request  # or else it is part of the route of the next one
    bint has_braked


cdef struct Batch:
    Frame* frames  # MAX_FRAMES of them
    int count
    size_t size  # bytes


cdef class Incoming:
    """Owns a large request's buffer."""

    cdef Message message

    def __cinit__(self):
        lib.msg_init(&self.message)

    def __dealloc__(self):
        lib.msg_close(&self.message)

    def __getbuffer__(self, Py_buffer* view, int flags):
        cdef size_t size = lib.msg_size(&self.message)
        PyBuffer_FillInfo(view, self, lib.msg_data(&self.message), size, True, flags)


cdef class Outgoing:
    """Owns a reply that is sent without a copy. Keep it until it `is_sent`, or the context ends."""

    cdef bytes reply
    cdef int64_t sent

    def is_sent(self):
        return acquire(&self.sent) != 0


cdef void mark_sent(void* _data, void* flag) noexcept nogil:
    release(<int64_t*>flag, 1)


cdef class RouterSocket:
    """Owns all use of a bound socket, and the requests that the watcher has received from it.

    With `keys_file`, a stop brakes at once only if its sender's key is in that file.
    """

    cdef readonly int ready_fd  # readable when the watcher has received something
    cdef int socket_fd, wake_fd
    cdef void* socket
    cdef bytes keys_file
    cdef const char* keys_path
    cdef uint8_t[::1] pages  # of both batches
    cdef Batch collected
    cdef PyThread_type_lock lock  # for the socket, and for all below
    cdef Batch batch
    cdef Link link
    cdef Memory* memory
    cdef int64_t received_at  # by the loop
    cdef bint is_parked, is_ready, is_closed

    def __init__(self, socket, Link link, bytes keys_file):
        self.socket, self.socket_fd = <void*><uintptr_t>socket.underlying, socket.fileno()
        self.link, self.memory = link, link.memory
        self.keys_file = keys_file
        if keys_file is not None:
            self.keys_path = keys_file
        self.ready_fd = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        self.wake_fd = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        self.lock = PyThread_allocate_lock()
        # Not malloc, which may hand out pages that are resident: these are seldom touched.
        self.pages = mmap.mmap(-1, 2 * MAX_FRAMES * sizeof(Frame), mmap.MAP_PRIVATE)
        self.batch.frames = <Frame*>&self.pages[0]
        self.collected.frames = self.batch.frames + MAX_FRAMES
        if not self.lock:
            raise MemoryError

    def __dealloc__(self):
        for i in range(self.batch.count):
            lib.msg_close(&self.batch.frames[i].message)
        if self.lock:
            PyThread_free_lock(self.lock)
            close(self.ready_fd)
            close(self.wake_fd)

    def receive(self, Link link not None):
        """What the watcher has received, and a few more from each connection that has any.

        Each is (route, request, connection's descriptor, sender's key, the link that it stopped).
        Stops go to `link` from now on.
        """
        cdef uint64_t _count
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        self._receive_round(LOOP_QUOTA)
        self.batch, self.collected = self.collected, self.batch
        self.memory, self.received_at = link.memory, nanoseconds()
        if self.is_ready:
            self.is_ready = False
            eventfd_read(self.ready_fd, &_count)
        self._unlock()
        stopped, self.link = self.link, link
        return self._convert(stopped)

    def send(self, tuple route, bytes reply, bint copy=True):
        """Never blocks: a ROUTER drops what it cannot queue. With no copy, returns an Outgoing."""
        cdef Message message
        cdef Outgoing outgoing = None
        cdef bytes frame
        if not copy:
            outgoing = Outgoing()
            outgoing.reply = reply
            lib.msg_init_data(&message, <char*>reply, len(reply), mark_sent, &outgoing.sent)
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        for frame in route:
            self._send_copy(frame, len(frame), ZMQ_SNDMORE)
        if copy:
            self._send_copy(reply, len(reply), 0)
        else:
            while lib.msg_send(&message, self.socket, ZMQ_DONTWAIT) < 0 and errno == EINTR:
                pass
            lib.msg_close(&message)
        self._unlock()
        return outgoing

    def watch(self):
        """The watcher thread's whole life. It sleeps for as long as the socket is idle."""
        cdef pollfd[2] fds = [pollfd(self.socket_fd, POLLIN), pollfd(self.wake_fd, POLLIN)]
        cdef bint is_idle = False
        cdef uint64_t _count
        with nogil:
            while not self.is_closed:
                if is_idle:
                    poll(fds, 2, -1)
                    eventfd_read(self.wake_fd, &_count)
                usleep(WATCH_EVERY_US)
                PyThread_acquire_lock(self.lock, WAIT_LOCK)
                is_idle = self.is_parked = (
                    nanoseconds() - self.received_at > LATE_NS
                    and self._receive_round(WATCHER_QUOTA)
                )
                if self.batch.count and not self.is_ready:
                    self.is_ready = True
                    eventfd_write(self.ready_fd, 1)
                PyThread_release_lock(self.lock)

    def end_watch(self):
        self.is_closed = True
        eventfd_write(self.wake_fd, 1)

    cdef void _unlock(self) noexcept nogil:
        """For the loop. Any use of the socket can swallow the edge that the watcher waits for."""
        cdef bint was_parked = self.is_parked
        self.is_parked = False
        PyThread_release_lock(self.lock)
        if was_parked:
            eventfd_write(self.wake_fd, 1)

    cdef void _send_copy(self, const char* data, size_t size, int flags) noexcept nogil:
        while lib.send(self.socket, data, size, flags | ZMQ_DONTWAIT) < 0 and errno == EINTR:
            pass

    cdef bint _receive_round(self, int quota) noexcept nogil:
        """Returns whether nothing is left. A ROUTER takes from its peers in turn, so by the time
        that one has given its quota all have been heard, and a flood adds little."""
        cdef uint8_t[FD_BUCKETS] taken
        cdef int fd, events = 0
        cdef size_t size = sizeof(events)
        # Only this call is sure to notice a peer that has just become readable.
        if lib.getsockopt(self.socket, ZMQ_EVENTS, &events, &size) == 0 and not events & ZMQ_POLLIN:
            return True
        memset(taken, 0, sizeof(taken))
        while self.batch.count + MAX_ROUTE < MAX_FRAMES and self.batch.size < MAX_BYTES:
            if not self._receive_one():
                return True
            fd = lib.msg_get(&self.batch.frames[self.batch.count - 1].message, ZMQ_SRCFD)
            taken[fd & (FD_BUCKETS - 1)] += 1
            if taken[fd & (FD_BUCKETS - 1)] == quota:
                break
        return False

    cdef bint _receive_one(self) noexcept nogil:
        """Appends a message's frames to the batch, if one is waiting."""
        cdef int first = self.batch.count
        cdef Frame* frame
        cdef size_t size
        while True:
            frame = &self.batch.frames[self.batch.count]
            lib.msg_init(&frame.message)
            while lib.msg_recv(&frame.message, self.socket, ZMQ_DONTWAIT) < 0:
                if errno != EINTR:
                    return False
            size = lib.msg_size(&frame.message)
            frame.is_request = not lib.msg_get(&frame.message, ZMQ_MORE)
            if frame.is_request:
                break
            if size < 256 and self.batch.count - first < MAX_ROUTE:
                self.batch.count += 1
            else:
                lib.msg_close(&frame.message)
        self.batch.count += 1
        self.batch.size += size
        frame.has_braked = (
            size <= MAX_STOP
            and is_stop(<uint8_t*>lib.msg_data(&frame.message), size)
            and (not self.keys_path or has_text(self.keys_path, key_of(frame)))
        )
        if frame.has_braked:
            increment(&self.memory.stops)
        return True

    cdef list _convert(self, Link stopped):
        cdef Frame* frame
        cdef Incoming large
        cdef size_t size
        cdef int i, count = self.collected.count
        cdef list messages = [], route = []
        self.collected.count = self.collected.size = 0
        for i in range(count):
            frame = &self.collected.frames[i]
            size = lib.msg_size(&frame.message)
            if frame.is_request:
                fd = lib.msg_get(&frame.message, ZMQ_SRCFD)
                key = key_of(frame).decode("ascii") if self.keys_path else None
                if size < ZERO_COPY:
                    request = lib.msg_data(&frame.message)[:size]
                else:
                    request = large = Incoming()
                    lib.msg_move(&large.message, &frame.message)
                link = stopped if frame.has_braked else None
                messages.append((tuple(route), memoryview(request), fd, key, link))
                route.clear()
            else:
                route.append(lib.msg_data(&frame.message)[:size])
            lib.msg_close(&frame.message)
        return messages


cdef const char* key_of(Frame* frame) noexcept nogil:
    cdef const char* key = lib.msg_gets(&frame.message, "User-Id")
    return key if key else <const char*>"no key"


cdef bint has_text(const char* path, const char* text) noexcept nogil:
    cdef FILE* file = fopen(path, "re")
    cdef char* line = NULL
    cdef size_t room = 0
    cdef bint found = False
    if not file:
        return False
    while not found and getline(&line, &room, file) > 0:
        found = strstr(line, text) != NULL
    free(line)
    fclose(file)
    return found
