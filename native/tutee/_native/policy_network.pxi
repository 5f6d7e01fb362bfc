# A Bayesian network of one hidden layer, sampled by Langevin dynamics: one chain in each lane.
#
# Every parameter is standard normal a priori. In order: input weights (width + 1, UNITS), the
# last row being biases; output weights (outputs, UNITS); then log scales: one for each input
# and the bias, so that an input can fade out; one for each kind of unit, so that the data
# choose among round, flat, bent, cornered and wavy boundaries; one for all inputs together.

cdef enum:
    QUADRATIC = 0  # this unit adds each input squared, weighted by the next unit's weights squared
    CONSTANT = 1  # so that one has no inputs of its own
    LINEAR_END = 4
    SQUARE_END = 8
    RAMP_END = 17
    UNITS = 24  # the rest are waves
    KINDS = 5
    MAX_OUTPUTS = 64

NETWORK_UNITS = UNITS
NETWORK_KINDS = KINDS
NETWORK_LANES = LANES

cdef float INPUT_SPREAD = 1.1  # standard deviations of the log scales
cdef float GAIN_SPREAD = 0.5
cdef float KIND_SPREAD = 1.5
cdef float STEP = 0.002
cdef float FRICTION = 0.07


cdef struct Chains:
    Py_ssize_t width, outputs
    lanes* parameters
    lanes* momentum
    lanes* curvature  # the running mean of the squared gradient
    lanes* weights  # the parameters times their scales
    lanes* scales
    lanes* gradient
    const lanes* normals  # standard normal draws
    int spare_normals
    float log_output_scale


cdef struct TrainingSet:
    int count, fresh  # the last `fresh` points are new
    const float* points
    const int* labels  # of this and the next two, all but one are NULL
    const float* targets  # (count, outputs) continuous ones
    const float* likelihoods  # (count, outputs) of what was observed, if that class is right
    float noise  # the share of wrong labels, or the deviation of the targets
    float min_weight  # a label counts for at least this much, however unlikely it looks
    unsigned char* skips  # (count,) passes for which a well-fitted point is left out


cdef inline int kind_of(Py_ssize_t unit) noexcept nogil:
    return (unit > CONSTANT) + (unit >= LINEAR_END) + (unit >= SQUARE_END) + (unit >= RAMP_END)


cdef inline void forward(
    const lanes* weights, Py_ssize_t width, Py_ssize_t outputs, const float* point,
    lanes* hidden, lanes* slopes, lanes* out,
) noexcept nogil:
    cdef lanes[UNITS] z
    cdef lanes turn, term, even, odd
    cdef Py_ssize_t h, j, k
    for h in range(UNITS):
        z[h] = weights[width * UNITS + h]
    for j in range(width):
        for h in range(UNITS):
            z[h] = z[h] + weights[j * UNITS + h] * point[j]
    for h in range(LINEAR_END):
        hidden[h], slopes[h] = z[h], broadcast(1)
    hidden[CONSTANT], slopes[CONSTANT] = broadcast(1), ZERO
    for j in range(width):
        term = weights[j * UNITS + CONSTANT] * point[j]
        hidden[QUADRATIC] = hidden[QUADRATIC] + term * term
    for h in range(LINEAR_END, SQUARE_END):
        hidden[h], slopes[h] = broadcast(0.5) * z[h] * z[h], z[h]
    for h in range(SQUARE_END, RAMP_END):
        slopes[h] = positive(z[h])
        hidden[h] = slopes[h] * z[h]
    for h in range(RAMP_END, UNITS):
        # Two parabolas make a sine. Adding and removing 1.5 * 2^23 rounds a float.
        turn = z[h] * broadcast(0.25)
        turn = turn - ((turn + broadcast(12582912)) - broadcast(12582912))
        term = turn * (2 * positive(turn) - 1)
        hidden[h], slopes[h] = turn * (8 - 16 * term), 2 - 8 * term
    weights += (width + 1) * UNITS
    for k in range(outputs):
        even = odd = ZERO
        for h in range(0, UNITS, 2):
            even = even + weights[k * UNITS + h] * hidden[h]
            odd = odd + weights[k * UNITS + h + 1] * hidden[h + 1]
        out[k] = even + odd


cdef inline void softmax(lanes* out, int outputs) noexcept nogil:
    cdef lanes top = out[0], mass = ZERO
    cdef int k
    for k in range(1, outputs):
        top = maximum(out[k], top)
    for k in range(outputs):
        out[k] = exponential(out[k] - top)
        mass = mass + out[k]
    mass = 1 / mass
    for k in range(outputs):
        out[k] = out[k] * mass


cdef inline void apply_scales(Chains* c) noexcept nogil:
    cdef Py_ssize_t first = (c.width + 1) * UNITS, h, j, k
    cdef lanes* logs = c.parameters + first + c.outputs * UNITS
    cdef lanes* kinds = c.scales + c.width + 1
    cdef lanes gain = logs[c.width + 1 + KINDS] * GAIN_SPREAD
    cdef float shrink = 0.4 + 0.4 * logf(c.width)
    for j in range(c.width):
        c.scales[j] = exponential(logs[j] * INPUT_SPREAD + gain - shrink)
    c.scales[c.width] = exponential(logs[c.width] * GAIN_SPREAD + gain)
    for k in range(KINDS):
        kinds[k] = exponential(logs[c.width + 1 + k] * KIND_SPREAD + c.log_output_scale)
    for j in range(c.width + 1):
        for h in range(UNITS):
            c.weights[j * UNITS + h] = c.parameters[j * UNITS + h] * c.scales[j]
    for k in range(c.outputs):
        for h in range(UNITS):
            j = first + k * UNITS + h
            c.weights[j] = c.parameters[j] * kinds[kind_of(h)]


cdef inline bint add_gradient(Chains* c, TrainingSet* e, int row, float min_weight) noexcept nogil:
    """Adds one point's gradient. False if the point is fitted so well that it has none."""
    cdef lanes[UNITS] hidden, slopes, back
    cdef lanes[MAX_OUTPUTS] error
    cdef const float* point = e.points + row * c.width
    cdef Py_ssize_t first = (c.width + 1) * UNITS, h, j, k
    cdef float slip = e.noise / max(c.outputs - 1, 1)
    cdef lanes belief
    cdef lanes* gradient = c.gradient
    cdef lanes* weights = c.weights
    forward(weights, c.width, c.outputs, point, hidden, slopes, error)
    if e.likelihoods != NULL:
        softmax(error, c.outputs)
        belief = ZERO
        for k in range(c.outputs):
            belief = belief + error[k] * e.likelihoods[row * c.outputs + k]
        for k in range(c.outputs):
            error[k] = error[k] * (broadcast(e.likelihoods[row * c.outputs + k]) / belief - 1)
    elif e.labels == NULL:
        for k in range(c.outputs):  # Huber's loss
            belief = clamp((e.targets[row * c.outputs + k] - error[k]) / broadcast(e.noise), 3)
            error[k] = belief / broadcast(e.noise)
    else:
        softmax(error, c.outputs)
        belief = error[e.labels[row]]
        if total(belief) > LANES - 0.01:
            return False
        # The chance that the label is right.
        belief = maximum(belief / (belief + slip), broadcast(min_weight))
        for k in range(c.outputs):
            error[k] = belief * (broadcast(k == e.labels[row]) - error[k])
    for h in range(UNITS):
        back[h] = ZERO
    for k in range(c.outputs):
        for h in range(UNITS):
            back[h] = back[h] + error[k] * weights[first + k * UNITS + h]
        for h in range(UNITS):
            j = first + k * UNITS + h
            gradient[j] = gradient[j] + error[k] * hidden[h]
    for h in range(UNITS):
        back[h] = back[h] * slopes[h]
        gradient[first - UNITS + h] = gradient[first - UNITS + h] + back[h]
    for j in range(c.width):
        belief = broadcast(point[j])
        for h in range(UNITS):
            gradient[j * UNITS + h] = gradient[j * UNITS + h] + back[h] * belief
        h = j * UNITS + CONSTANT
        gradient[h] = gradient[h] + 2 * back[QUADRATIC] * weights[h] * belief * belief
    return True


cdef inline void langevin_step(Chains* c, uint64_t* seed) noexcept nogil:
    """Carries the gradient from the weights to the parameters, and takes one step."""
    cdef Py_ssize_t first = (c.width + 1) * UNITS, count = first + c.outputs * UNITS, h, j, k
    cdef lanes* logs = c.gradient + count
    cdef const lanes* normals = c.normals + random_below(seed, c.spare_normals)
    cdef lanes force, stride, scale_gradient
    cdef float noise_scale = sqrtf(2 * FRICTION), keep = 1 - FRICTION
    for j in range(c.width + 1):
        scale_gradient = ZERO
        for h in range(j * UNITS, (j + 1) * UNITS):
            scale_gradient = scale_gradient + c.gradient[h] * c.weights[h]
            c.gradient[h] = c.gradient[h] * c.scales[j]
        logs[j] = scale_gradient * (INPUT_SPREAD if j < c.width else GAIN_SPREAD)
        logs[c.width + 1 + KINDS] = logs[c.width + 1 + KINDS] + scale_gradient * GAIN_SPREAD
    for k in range(first, count):
        j = c.width + 1 + kind_of(k % UNITS)
        logs[j] = logs[j] + c.gradient[k] * c.weights[k] * KIND_SPREAD
        c.gradient[k] = c.gradient[k] * c.scales[j]
    for j in range(count + c.width + 2 + KINDS):
        force = c.gradient[j] - c.parameters[j]
        c.curvature[j] = c.curvature[j] + broadcast(0.03) * (force * force - c.curvature[j])
        stride = broadcast(STEP) / square_root(c.curvature[j] + 1)
        c.momentum[j] = (
            keep * c.momentum[j] + stride * force + noise_scale * square_root(stride) * normals[j]
        )
        c.parameters[j] = clamp(c.parameters[j] + c.momentum[j], 5)
        c.gradient[j] = ZERO


cdef vectorised _run_chains(
    Chains* c, TrainingSet* e, float work, lanes* samples, int sample_count, uint64_t seed,
) noexcept nogil:
    cdef int size = (c.width + 1 + c.outputs) * UNITS, taken = 0, row
    cdef float done = 0, min_weight
    apply_scales(c)
    while taken < sample_count:
        for row in range(e.count):
            if e.skips[row]:
                e.skips[row] -= 1
                continue
            # A new label counts in full at first, or an unexpected one would be taken as wrong.
            min_weight = 1 if row >= e.count - e.fresh and done < 0.3 * work else e.min_weight
            if add_gradient(c, e, row, min_weight):
                done += 1
            else:
                done += 0.4
                e.skips[row] = 3 + random_below(&seed, 6)
        langevin_step(c, &seed)
        apply_scales(c)
        done += 12
        while taken < sample_count and done >= work * (0.4 + 0.6 * (taken + 1) / sample_count):
            memcpy(samples + taken * size, c.weights, size * sizeof(lanes))
            taken += 1


def sample_networks(
    float[:, :, ::1] state, const float[:, ::1] normals, float[:, :, ::1] samples,
    const float[:, ::1] points, const int[::1] labels, const float[:, ::1] targets,
    const float[:, ::1] likelihoods, int fresh, float noise, float min_weight, float work,
    uint64_t seed,
):
    """Advances the chains by about `work` gradients of one point, and fills `samples`.

    state    (3, parameters, lanes) parameters, momentum and curvature
    shocks   (more than parameters, lanes) standard normal draws
    samples  (samples, weights, lanes)
    Give one of `labels` (n,), `targets` (n, outputs) and `likelihoods` (n, outputs), and None for
    the others.
    """
    cdef int count = state.shape[1], width = points.shape[1]
    cdef lanes* scratch = <lanes*> calloc(3 * count + points.shape[0], sizeof(lanes))
    if scratch == NULL:
        raise MemoryError
    cdef Chains c = Chains(
        width, samples.shape[1] // UNITS - width - 1,
        <lanes*> &state[0, 0, 0], <lanes*> &state[1, 0, 0], <lanes*> &state[2, 0, 0],
        scratch, scratch + count, scratch + 2 * count,
        <const lanes*> &normals[0, 0], normals.shape[0] - count,
        2 if targets is None else -2,  # sharp log odds are large, and standardised targets small
    )
    cdef TrainingSet e = TrainingSet(
        points.shape[0], fresh, &points[0, 0], NULL, NULL, NULL, noise, min_weight,
        <unsigned char*> (scratch + 3 * count),
    )
    if targets is not None:
        e.targets = &targets[0, 0]
    elif likelihoods is not None:
        e.likelihoods = &likelihoods[0, 0]
    else:
        e.labels = &labels[0]
    with nogil:
        _run_chains(&c, &e, work, <lanes*> &samples[0, 0, 0], samples.shape[0], seed)
    free(scratch)


cdef vectorised _predict_networks(
    const lanes* samples, int sample_count, int width, int outputs,
    const float* point, float* result, bint vote,
) noexcept nogil:
    cdef lanes[UNITS] hidden, slopes
    cdef lanes[MAX_OUTPUTS] out
    cdef int sample, k
    for sample in range(sample_count):
        forward(samples + sample * (width + 1 + outputs) * UNITS, width, outputs, point,
                hidden, slopes, out)
        if vote:
            softmax(out, outputs)
        for k in range(outputs):
            if vote:
                result[k] += total(out[k]) / (LANES * sample_count)
            else:
                (<lanes*> result)[k * sample_count + sample] = out[k]


def predict_networks(
    const float[:, :, ::1] samples, const float[:, ::1] points, float[:, ::1] result, bint vote,
):
    """With `vote`, adds the mean class probabilities to `result` (m, outputs). Without,
    writes every network's outputs there, as (m, outputs * samples * lanes)."""
    cdef int width = points.shape[1], i
    cdef PyThreadState* thread = release_gil(points.shape[0])
    for i in range(points.shape[0]):
        _predict_networks(<const lanes*> &samples[0, 0, 0], samples.shape[0], width,
                          samples.shape[1] // UNITS - width - 1, &points[i, 0], &result[i, 0], vote)
    restore_gil(thread)
