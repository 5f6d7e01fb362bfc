# Support vector machines, each class against the rest, fitted by coordinate ascent on the dual.

cdef vectorised _fit_svm(
    const float* kernel, const int* labels, int count, int label, float bound,
    float* weights, float* values,
) noexcept nogil:
    cdef float sign, change, largest
    cdef Py_ssize_t i, j
    for i in range(count):
        if weights[i] != 0:
            change = weights[i]
            for j in range(count):
                values[j] += change * kernel[i * count + j]
    for _ in range(10):
        largest = 0
        for i in range(count):
            sign = 1 if labels[i] == label else -1
            change = sign * weights[i] + (1 - sign * values[i]) / kernel[i * count + i]
            change = sign * min(max(change, 0), bound) - weights[i]
            if fabsf(change) > 3e-3:
                largest = max(largest, fabsf(change))
                weights[i] += change
                for j in range(count):
                    values[j] += change * kernel[i * count + j]
        if largest < 0.02:
            return


def fit_svm(
    const float[:, ::1] kernel, const int[::1] labels, float bound,
    float[:, ::1] weights, float[:, ::1] values,
):
    """Improves `weights` (classes, n) of support vector machines, each class against the rest,
    by ascent on the dual. `values` (classes, n) comes as zeros, and receives the scores."""
    cdef int label
    with nogil:
        for label in range(weights.shape[0]):
            _fit_svm(&kernel[0, 0], &labels[0], labels.shape[0], label, bound,
                     &weights[label, 0], &values[label, 0])


cdef vectorised _predict_svm(
    const float* centres, const float* weights, int blocks, int width, int classes,
    const float* point, float* result,
) noexcept nogil:
    cdef lanes[MAX_OUTPUTS] scores
    cdef lanes square, gap
    cdef int b, j, k
    for k in range(classes):
        scores[k] = ZERO
    for b in range(blocks):
        square = ZERO
        for j in range(width):
            gap = (<const lanes*> centres)[j * blocks + b] - point[j]
            square = square + gap * gap
        square = exponential(-square) + 1
        for k in range(classes):
            scores[k] = scores[k] + square * (<const lanes*> weights)[k * blocks + b]
    for k in range(classes):
        scores[k] = broadcast(2 * total(scores[k]))  # a score of 1 against -1 is odds of 55 to 1
    softmax(scores, classes)
    for k in range(classes):
        result[k] += total(scores[k]) / LANES


def predict_svm(
    const float[:, ::1] centres, const float[:, ::1] weights, const float[:, ::1] points,
    float[:, ::1] result,
):
    """Adds class probabilities to `result` (m, classes), under the kernel 1 + exp(-distance²).

    `centres` (width, n) and `weights` (classes, n) are padded to a whole number of lanes.
    """
    cdef int i
    cdef PyThreadState* thread = release_gil(points.shape[0])
    for i in range(points.shape[0]):
        _predict_svm(&centres[0, 0], &weights[0, 0], centres.shape[1] // LANES,
                     points.shape[1], weights.shape[0], &points[i, 0], &result[i, 0])
    restore_gil(thread)
