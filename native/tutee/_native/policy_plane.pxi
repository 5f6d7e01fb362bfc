# Sparse planes that part two sets of points. Costs are description lengths, in nats.

cdef enum:
    MAX_TERMS = 10
    MAX_COLUMNS = 11  # with the bias


cdef struct Plane:
    int terms
    int features[MAX_TERMS]
    float weights[MAX_COLUMNS]  # the bias follows the last term


cdef struct Split:
    # Points that belong on one side of a plane or on the other.
    const float* points
    int width, count
    int* rows
    float* signs
    Py_ssize_t blocks  # of LANES points
    lanes* columns  # (terms + 1, blocks) the plane's features and a one, times the sign
    lanes* margins  # positive where a point is on its own side
    lanes* spare
    float error_cost  # of one point on the wrong side
    float work  # done so far, in about 10 ns
    uint64_t seed


cdef inline float plane_value(const Plane* plane, const float* point) noexcept nogil:
    cdef float value = plane.weights[plane.terms]
    cdef int j
    for j in range(plane.terms):
        value += plane.weights[j] * point[plane.features[j]]
    return value


cdef inline float plane_cost(Split* s, int terms, int count) noexcept nogil:
    """Naming the features, and as many points for the plane to rest on. Many such planes
    part the points alike, so it costs less than that count."""
    cdef float ways = 1
    cdef int j
    for j in range(terms):
        ways *= <float> (s.width - j) * max(count - j, 2 * j + 2) / ((j + 1) * (j + 1))
    return 1 + 0.7 * logf(ways)


cdef inline void drop_term(Plane* plane, int term) noexcept nogil:
    plane.terms -= 1
    plane.features[term] = plane.features[plane.terms]


cdef inline void add_term(Plane* plane, int feature) noexcept nogil:
    cdef int j
    for j in range(plane.terms):
        if plane.features[j] == feature:
            return
    if plane.terms < MAX_TERMS:
        plane.features[plane.terms] = feature
        plane.terms += 1


cdef inline void gather(Split* s, const Plane* plane) noexcept nogil:
    cdef int i, j
    cdef float* column
    s.blocks = (s.count + LANES - 1) // LANES
    for j in range(plane.terms + 1):
        s.columns[(j + 1) * s.blocks - 1] = ZERO
        column = <float*> (s.columns + j * s.blocks)
        if j == plane.terms:
            memcpy(column, s.signs, s.count * sizeof(float))
        else:
            for i in range(s.count):
                column[i] = s.signs[i] * s.points[s.rows[i] * s.width + plane.features[j]]
    s.work += 0.1 * s.count * plane.terms


cdef inline void project(Split* s, const float* weights, int size, lanes* out) noexcept nogil:
    cdef Py_ssize_t b, j
    cdef lanes value
    for b in range(s.blocks):
        value = ZERO
        for j in range(size):
            value = value + s.columns[j * s.blocks + b] * weights[j]
        out[b] = value


cdef inline int count_errors(Split* s, float along) noexcept nogil:
    """How many points are on the wrong side, once the margins have moved `along` s.spare."""
    cdef lanes right = ZERO
    cdef int b
    for b in range(s.blocks):
        right = right + positive(s.margins[b] + s.spare[b] * along)
    return s.count - <int> total(right)


cdef inline void factor_gram(Split* s, int size, float ridge, double* lower) noexcept nogil:
    """The Cholesky factor of the columns' products, weighted by s.spare."""
    cdef Py_ssize_t b, i, j, k
    cdef lanes product
    cdef double value
    for i in range(size):
        for j in range(i + 1):
            product = ZERO
            for b in range(s.blocks):
                product = product + (
                    s.spare[b] * s.columns[i * s.blocks + b] * s.columns[j * s.blocks + b]
                )
            value = total(product)
            if i == j:
                value = value * 1.00001 + ridge  # more than float32 rounding can take away
            for k in range(j):
                value -= lower[i * MAX_COLUMNS + k] * lower[j * MAX_COLUMNS + k]
            lower[i * MAX_COLUMNS + j] = (
                sqrtf(max(value, ridge)) if i == j else value / lower[j * MAX_COLUMNS + j]
            )
    s.work += size * size * (0.4 + 0.04 * s.blocks)


cdef inline void solve_lower(const double* lower, int size, float* x) noexcept nogil:
    cdef int i, k
    for i in range(size):
        for k in range(i):
            x[i] -= lower[i * MAX_COLUMNS + k] * x[k]
        x[i] /= lower[i * MAX_COLUMNS + i]


cdef inline void solve_upper(const double* lower, int size, float* x) noexcept nogil:
    cdef int i, k
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            x[i] -= lower[k * MAX_COLUMNS + i] * x[k]
        x[i] /= lower[i * MAX_COLUMNS + i]


cdef vectorised regress(Split* s, Plane* plane, double* lower) noexcept nogil:
    """Logistic regression by Newton's method, with less weight for labels that look wrong."""
    cdef int size = plane.terms + 1, turn, b, j
    cdef float[MAX_COLUMNS] change
    cdef float ridge = 0.003, slip = 0
    cdef lanes right, belief, error
    gather(s, plane)
    memset(plane.weights, 0, sizeof(plane.weights))
    for turn in range(8):
        if turn == 3:
            slip = max(expf(-s.error_cost), 0.01)
        project(s, plane.weights, size, s.margins)
        for b in range(s.blocks):
            right = 1 / (1 + exponential(clamp(-s.margins[b], 15)))
            belief = right / (right + slip)
            s.margins[b] = belief * (1 - right)
            s.spare[b] = s.margins[b] * maximum(right, broadcast(0.25))
        for j in range(size):
            error = ZERO
            for b in range(s.blocks):
                error = error + s.margins[b] * s.columns[j * s.blocks + b]
            change[j] = total(error) - ridge * plane.weights[j]
        factor_gram(s, size, ridge, lower)
        solve_lower(lower, size, change)
        solve_upper(lower, size, change)
        for j in range(size):
            plane.weights[j] += change[j]
        s.work += s.blocks + 2 * size
    project(s, plane.weights, size, s.margins)


cdef inline int weakest_term(const Plane* plane, const double* lower) noexcept nogil:
    """The term with the least Wald statistic: its weight squared, over that weight's variance."""
    cdef float[MAX_COLUMNS] unit
    cdef float variance, least = INFINITY
    cdef int weakest = 0, i, j
    for j in range(plane.terms):
        memset(unit, 0, sizeof(unit))
        unit[j] = 1
        solve_lower(lower, plane.terms + 1, unit)
        variance = 0
        for i in range(j, plane.terms + 1):
            variance += unit[i] * unit[i]
        if plane.weights[j] * plane.weights[j] < least * variance:
            least, weakest = plane.weights[j] * plane.weights[j] / variance, j
    return weakest


cdef void fit_plane(Split* s, Plane* plane) noexcept nogil:
    """The cheapest plane found by dropping `plane`'s features one by one."""
    cdef double[MAX_COLUMNS * MAX_COLUMNS] lower
    cdef Plane trial = plane[0]
    cdef float cost, least = INFINITY
    while trial.terms:
        regress(s, &trial, lower)
        cost = s.error_cost * count_errors(s, 0)
        if cost > least + 3 * s.error_cost:
            return
        cost += plane_cost(s, trial.terms, s.count) + 2 * normal(&s.seed)
        if cost < least:
            least, plane[0] = cost, trial
        drop_term(&trial, weakest_term(&trial, lower))


cdef vectorised sample_plane(Split* s, Plane* plane, int moves, int* errors) noexcept nogil:
    """Slice sampling among the planes that part the points about as well or better."""
    cdef double[MAX_COLUMNS * MAX_COLUMNS] lower
    cdef float[MAX_COLUMNS] direction
    cdef int size = plane.terms + 1, b, j, found
    cdef float length = 1e-20, low, high, along, allowed
    for j in range(size):
        length += plane.weights[j] * plane.weights[j]
    for j in range(size):
        plane.weights[j] /= sqrtf(length)
    gather(s, plane)
    project(s, plane.weights, size, s.margins)
    # Dikin's ellipsoid: long steps in the directions that the closest points leave free.
    for b in range(s.blocks):
        s.spare[b] = 1 / (s.margins[b] * s.margins[b] + broadcast(1e-4))
    factor_gram(s, size, 4, lower)
    errors[0] = count_errors(s, 0)
    for _ in range(moves):
        for j in range(size):
            direction[j] = normal(&s.seed)
        solve_upper(lower, size, direction)
        project(s, direction, size, s.spare)
        allowed = errors[0] - logf(uniform(&s.seed)) / s.error_cost
        low = -16 * uniform(&s.seed)
        high = low + 16
        for _ in range(8):
            along = low + (high - low) * uniform(&s.seed)
            found = count_errors(s, along)
            s.work += 1 + 0.1 * s.blocks
            if found <= allowed:
                errors[0] = found
                for j in range(size):
                    plane.weights[j] += along * direction[j]
                for b in range(s.blocks):
                    s.margins[b] = s.margins[b] + s.spare[b] * along
                break
            if along < 0:
                low = along
            else:
                high = along
        s.work += size * (1.5 + 0.05 * s.blocks)
