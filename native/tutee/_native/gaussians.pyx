"""Expectation-maximisation for Gaussian mixtures and left-to-right hidden Markov models.

A Gaussian's log density is linear in the products of pairs of z = (1, x), and its sufficient
statistics are the weighted sums of the same products. So both steps are small matrix products,
taken a block of samples at a time.

Samples are (ties, dimensions, count), and should be standardised. The samples tied at one index
share one responsibility, from the mean of their log densities.
"""

import numpy as np

from libc.math cimport INFINITY, M_PI, fabs, log, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from tutee._native.simd_dispatch cimport vectorised

cdef enum:
    BLOCK = 64  # samples
    LANES = 8

cdef double NEGLIGIBLE = -80  # a log responsibility that adds nothing to any sum


cdef class Gaussians:
    """Refines the caller's weights (k,), means (k, d) and covariances (k, d, d) in place."""

    cdef double[::1] weights
    cdef double[:, ::1] means
    cdef double[:, :, ::1] covariances
    cdef Py_ssize_t k, d, pairs  # how many Gaussians, dimensions, and products of two parts of z
    cdef double[:, ::1] coefficients  # (k, pairs) of each log density
    cdef double[:, :, ::1] sums  # (k, pairs, LANES) weighted products, a partial sum in each lane
    cdef double[:, ::1] z, products, shares  # one block: (1 + d | pairs | k, BLOCK)
    cdef double[:, ::1] square  # (1 + d, 1 + d) room for one Gaussian's moments, or its W

    def __init__(self, weights, means, covariances):
        self.weights, self.means, self.covariances = weights, means, covariances
        self.k, self.d = means.shape
        if weights.shape != (self.k,) or covariances.shape != (self.k, self.d, self.d):
            raise ValueError("the weights, means and covariances differ in shape")
        self.pairs = (self.d + 1) * (self.d + 2) // 2
        self.coefficients = np.empty((self.k, self.pairs))
        self.sums = _aligned((self.k, self.pairs, LANES))
        self.z = _aligned((self.d + 1, BLOCK))
        self.products = _aligned((self.pairs, BLOCK))
        self.shares = _aligned((self.k, BLOCK))
        self.square = np.empty((self.d + 1, self.d + 1))

    def fit(self, const double[:, :, ::1] samples, double floor, int iterations, double tolerance):
        """EM as a mixture; `floor` is added to each variance. Returns the mean log-likelihood."""
        cdef double score = 0, before = -INFINITY
        cdef int iteration
        self.check(samples)
        with nogil:
            for iteration in range(iterations + 1):
                score = self.expect(samples, iteration < iterations)
                if iteration == iterations or fabs(score - before) < tolerance:
                    break
                self.maximise(floor)
                before = score
        return score

    def assign(self, const double[:, :, ::1] samples, const double[:, ::1] shares, double floor):
        """Sets each Gaussian from its (k, count) shares of the samples."""
        cdef Py_ssize_t block, at, c, count
        self.check(samples)
        if shares.shape[0] != self.k or shares.shape[1] != samples.shape[2]:
            raise ValueError("there must be a share for each Gaussian and sample")
        with nogil:
            self.sums[:, :, :] = 0
            for block in range(_blocks(samples.shape[2])):
                at = block * BLOCK
                count = self.expand(samples, at)
                for c in range(self.k):
                    memcpy(&self.shares[c, 0], &shares[c, at], count * sizeof(double))
                self.accumulate()
            self.maximise(floor)

    def densities(self, const double[:, :, ::1] samples):
        """(shares, peaks): the (k, count) unweighted densities are shares × exp(peaks)."""
        cdef Py_ssize_t block, at, c, count
        self.check(samples)
        shares, peaks = np.empty((self.k, samples.shape[2])), np.empty(samples.shape[2] + BLOCK)
        cdef double[:, ::1] out = shares
        cdef double[::1] peak = peaks
        with nogil:
            self.prepare(False)
            for block in range(_blocks(samples.shape[2])):
                at = block * BLOCK
                count = self.expand(samples, at)
                self.evaluate(&peak[at])
                for c in range(self.k):
                    memcpy(&out[c, at], &self.shares[c, 0], count * sizeof(double))
        return shares, peaks[:samples.shape[2]]

    cdef check(self, const double[:, :, ::1] samples):
        if samples.shape[1] != self.d or samples.shape[0] < 1 or samples.shape[2] < 1:
            raise ValueError("the samples must be (ties, dimensions, count)")

    cdef double expect(self, const double[:, :, ::1] samples, bint gather) noexcept nogil:
        cdef double peak[BLOCK]
        cdef double total[BLOCK]
        cdef double score = 0, product
        cdef Py_ssize_t block, at, i, count
        self.prepare(True)
        self.sums[:, :, :] = 0
        for block in range(_blocks(samples.shape[2])):
            at = block * BLOCK
            count = self.expand(samples, at)
            self.evaluate(peak)
            _normalise(&self.shares[0, 0], self.k, total)
            product = 1  # of totals between 1 and k, so one logarithm serves the block
            for i in range(count):
                score += peak[i]
                product *= total[i]
            score += log(product)
            if gather:
                self.accumulate()
        return score / samples.shape[2]

    cdef Py_ssize_t expand(self, const double[:, :, ::1] samples, Py_ssize_t at) noexcept nogil:
        """Fills `products` for the block at `at`, with zeros past the last sample."""
        cdef Py_ssize_t tie, i, count = min(<Py_ssize_t>BLOCK, samples.shape[2] - at)
        if count < BLOCK:
            self.z[:, :] = 0
        for i in range(count):
            self.z[0, i] = 1
        for tie in range(samples.shape[0]):
            for i in range(self.d):
                memcpy(&self.z[i + 1, 0], &samples[tie, i, at], count * sizeof(double))
            _multiply(&self.z[0, 0], self.d + 1, tie, &self.products[0, 0])
        return count

    cdef void evaluate(self, double* peak) noexcept nogil:
        _densities(
            &self.coefficients[0, 0], &self.products[0, 0], self.k, self.pairs,
            &self.shares[0, 0], peak,
        )

    cdef void accumulate(self) noexcept nogil:
        _sum(&self.shares[0, 0], &self.products[0, 0], self.k, self.pairs, &self.sums[0, 0, 0])

    cdef void maximise(self, double floor) noexcept nogil:
        cdef Py_ssize_t c, i, j, lane, pair
        cdef double mass, total = 0, value
        for c in range(self.k):
            pair = 0
            for i in range(self.d + 1):
                for j in range(i + 1):
                    value = 0
                    for lane in range(LANES):
                        value += self.sums[c, pair, lane]
                    self.square[i, j] = value
                    pair += 1
            mass = self.square[0, 0]
            self.weights[c] = mass + 1e-12
            total += self.weights[c]
            if mass < 1e-9:  # it has no samples, and stays where it was
                continue
            for i in range(self.d):
                self.means[c, i] = self.square[i + 1, 0] / mass
                for j in range(i + 1):
                    value = self.square[i + 1, j + 1] / mass - self.means[c, i] * self.means[c, j]
                    self.covariances[c, i, j] = self.covariances[c, j, i] = value
                self.covariances[c, i, i] += floor
        for c in range(self.k):
            self.weights[c] /= total

    cdef void prepare(self, bint weighted) noexcept nogil:
        """With Σ = LLᵀ and W = L⁻¹[−μ, I], a log density is a constant − ½ zᵀWᵀWz."""
        cdef Py_ssize_t c, i, j, m, pair, d = self.d
        cdef double value, constant
        cdef double* lower = &self.products[0, 0]  # free between passes, and large enough
        for c in range(self.k):
            constant = (log(self.weights[c]) if weighted else 0) - d * log(2 * M_PI) / 2
            for i in range(d):
                for j in range(i + 1):
                    value = self.covariances[c, i, j]
                    for m in range(j):
                        value -= lower[i * d + m] * lower[j * d + m]
                    lower[i * d + j] = value / lower[j * d + j] if j < i else sqrt(value)
                constant -= log(lower[i * d + i])
                memset(&self.square[i, 0], 0, (d + 1) * sizeof(double))
                self.square[i, 0], self.square[i, i + 1] = -self.means[c, i], 1
                for j in range(i + 2):
                    value = self.square[i, j]
                    for m in range(i):
                        value -= lower[i * d + m] * self.square[m, j]
                    self.square[i, j] = value / lower[i * d + i]
            pair = 0
            for i in range(d + 1):
                for j in range(i + 1):
                    value = 0
                    for m in range(d):
                        value -= self.square[m, i] * self.square[m, j]
                    self.coefficients[c, pair] = value if j < i else value / 2
                    pair += 1
            self.coefficients[c, 0] += constant


def forward_backward(double[:, ::1] shares, const double[::1] stay, const Py_ssize_t[::1] lengths):
    """Turns (states, count) densities into posteriors in place, and returns the log-likelihood.

    Each sequence runs from the first state to the last; a state is kept with chance `stay`.
    """
    cdef Py_ssize_t k = shares.shape[0], sequence, at = 0, n, t, s
    if stay.shape[0] != k or np.sum(lengths) != shares.shape[1] or np.min(lengths) < k:
        raise ValueError("each sequence needs a sample for each state")
    cdef double[:, ::1] alpha = np.empty((np.max(lengths), k))
    cdef double[::1] after = np.empty(k)
    cdef double score = 0, total, value
    with nogil:
        for sequence in range(lengths.shape[0]):
            n = lengths[sequence]
            for t in range(n):
                total = 0
                for s in range(k):
                    if s > t or k - s > n - t:  # too early to be here, or too late to finish
                        value = 0
                    else:
                        value = alpha[t - 1, s] * stay[s] if t else 1
                        if s:
                            value += alpha[t - 1, s - 1] * (1 - stay[s - 1])
                        value = value * shares[s, at + t] + 1e-250  # no path is ever lost
                    alpha[t, s] = value
                    total += value
                score += log(total)
                total = 1 / total
                for s in range(k):
                    alpha[t, s] *= total
            # Backwards, a state's posterior is shared out among the ways into it.
            after[:] = 0
            after[k - 1] = 1
            for t in range(n - 1, -1, -1):
                for s in range(k):
                    shares[s, at + t] = after[s]
                    if t and s and after[s] > 0:
                        value = alpha[t - 1, s - 1] * (1 - stay[s - 1])
                        value = after[s] * (value / (value + alpha[t - 1, s] * stay[s]))
                        after[s - 1] += value
                        after[s] -= value
                    if s and after[s - 1] < 1e-30:  # subnormal numbers are slow
                        after[s - 1] = 0
            at += n
    return score


cdef inline Py_ssize_t _blocks(Py_ssize_t count) noexcept nogil:
    return (count + BLOCK - 1) // BLOCK


cdef _aligned(shape):
    """An array that starts on a cache line, where wide loads are twice as fast."""
    size = np.prod(shape)
    room = np.zeros(size + LANES)
    cdef double[::1] view = room
    skip = (-<Py_ssize_t>&view[0] & 63) // 8
    return room[skip:skip + size].reshape(shape)


cdef vectorised _multiply(
    const double* z, Py_ssize_t rows, Py_ssize_t tie, double* products
) noexcept nogil:
    """The running mean, over ties, of the products of pairs of rows."""
    cdef Py_ssize_t i, j, n
    cdef double share = 1.0 / (tie + 1)
    for i in range(rows):
        for j in range(i + 1):
            if tie == 0:
                for n in range(BLOCK):
                    products[n] = z[i * BLOCK + n] * z[j * BLOCK + n]
            else:
                for n in range(BLOCK):
                    products[n] += share * (z[i * BLOCK + n] * z[j * BLOCK + n] - products[n])
            products += BLOCK


cdef vectorised _densities(
    const double* coefficients, const double* products, Py_ssize_t k, Py_ssize_t pairs,
    double* shares, double* peaks,
) noexcept nogil:
    cdef double total[BLOCK]
    cdef double peak[BLOCK]
    cdef Py_ssize_t c, pair, n
    for n in range(BLOCK):
        peak[n] = -INFINITY
    for c in range(k):
        for n in range(BLOCK):
            total[n] = 0
        for pair in range(pairs):
            for n in range(BLOCK):
                total[n] += coefficients[c * pairs + pair] * products[pair * BLOCK + n]
        for n in range(BLOCK):
            shares[c * BLOCK + n] = total[n]
            peak[n] = max(peak[n], total[n])
    for c in range(k):
        for n in range(BLOCK):
            total[n] = max(shares[c * BLOCK + n] - peak[n], NEGLIGIBLE)
        for n in range(BLOCK):
            shares[c * BLOCK + n] = _exp(total[n])
    memcpy(peaks, peak, sizeof(peak))


cdef inline double _exp(double x) noexcept nogil:
    """exp to 1e-11 for −700 < x ≤ 0, with no branch or call, so that loops over it vectorise."""
    cdef double magic = 6755399441055744.0 + 1023  # adding it leaves 2ⁿ's exponent in the low bits
    cdef double power = x * 1.4426950408889634 + magic
    cdef double r = x - (power - magic) * 0.6931471805599453, series = 1
    cdef uint64_t bits
    cdef int term
    for term in range(9, 0, -1):
        series = 1 + series * (r * (1.0 / term))
    memcpy(&bits, &power, 8)
    bits <<= 52
    memcpy(&power, &bits, 8)
    return series * power


cdef vectorised _normalise(double* shares, Py_ssize_t k, double* totals) noexcept nogil:
    cdef double total[BLOCK]
    cdef Py_ssize_t c, n
    for n in range(BLOCK):
        total[n] = 0
    for c in range(k):
        for n in range(BLOCK):
            total[n] += shares[c * BLOCK + n]
    memcpy(totals, total, sizeof(total))
    for n in range(BLOCK):
        total[n] = 1 / total[n]
    for c in range(k):
        for n in range(BLOCK):
            shares[c * BLOCK + n] *= total[n]


cdef vectorised _sum(
    const double* shares, const double* products, Py_ssize_t k, Py_ssize_t pairs, double* sums
) noexcept nogil:
    cdef double share[BLOCK]
    cdef double total
    cdef Py_ssize_t c, pair, n, lane
    for c in range(k):
        for n in range(BLOCK):
            share[n] = shares[c * BLOCK + n]
        for n in range(BLOCK):
            if share[n] > 1e-16:
                break
        else:  # along a path, most Gaussians have no share in most blocks
            continue
        for pair in range(pairs):
            for lane in range(LANES):
                total = 0
                for n in range(BLOCK // LANES):
                    total += share[n * LANES + lane] * products[pair * BLOCK + n * LANES + lane]
                sums[(c * pairs + pair) * LANES + lane] += total
