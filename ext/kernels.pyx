"""The CPU's passes between matrix products. Each works on one row at a time, so rows never affect each other."""

from libc.math cimport rintf
from libc.stdint cimport int8_t, int16_t, int32_t
from libc.string cimport memcpy

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
    #define vectorized_void __attribute__((target_clones("arch=x86-64-v4", "default"))) void
    #else
    #define vectorized_void void
    #endif
    """
    # A function that returns this is also compiled for AVX-512, and the loader picks what the CPU can run.
    ctypedef void vectorized "vectorized_void"


cdef inline float from_bits(int32_t bits) noexcept nogil:
    cdef float value
    memcpy(&value, &bits, 4)
    return value


cdef inline int32_t to_bits(float value) noexcept nogil:
    cdef int32_t bits
    memcpy(&bits, &value, 4)
    return bits


cdef vectorized quantize_row(const float* values, int8_t* out, float* scale, Py_ssize_t size) noexcept nogil:
    cdef int32_t top = 0
    cdef float peak, inverse
    cdef Py_ssize_t at
    for at in range(size):  # magnitudes order as their bits do, and an integer maximum vectorises
        top = max(top, to_bits(values[at]) & 0x7FFFFFFF)
    peak = max(from_bits(top), <float>1e-20)
    scale[0], inverse = peak / 127, 127 / peak
    for at in range(size):
        out[at] = <int8_t><int32_t>rintf(values[at] * inverse)


cdef vectorized rescale_row(
    int32_t* sums, float scale, const float* scales, const float* bias, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(size):
        sums[at] = to_bits(<float>sums[at] * scale * scales[at] + bias[at])


cdef inline int16_t in_order(int16_t bits) noexcept nogil:
    """A bfloat16 as an integer that sorts as it does, and back."""
    return bits ^ (bits >> 15 & 0x7FFF)


cdef vectorized softmax_row(int16_t* scores, float* powers, Py_ssize_t size) noexcept nogil:
    cdef int16_t top = -0x8000
    cdef int32_t total = 0  # in fixed point, since a sum of floats does not vectorise
    cdef float peak, exponent, whole, part, inverse
    cdef Py_ssize_t at
    for at in range(size):
        top = max(top, in_order(scores[at]))
    peak = from_bits(<int32_t>in_order(top) * 0x10000)
    for at in range(size):
        exponent = max((from_bits(<int32_t>scores[at] * 0x10000) - peak) * <float>1.442695, <float>-60)
        whole = rintf(exponent)
        part = exponent - whole  # a cubic gives 2 ** part to 1e-4, far finer than bfloat16
        part = 1 + part * (<float>0.693283 + part * (<float>0.242211 + part * <float>0.055009))
        powers[at] = from_bits(to_bits(part) + <int32_t>whole * 0x800000)
        total += <int32_t>(powers[at] * 0x100000)
    inverse = <float>0x100000 / total
    for at in range(size):
        scores[at] = <int16_t>((to_bits(powers[at] * inverse) + 0x8000) >> 16)


def softmax(int16_t[:, ::1] scores):
    cdef float[1024] powers
    cdef Py_ssize_t row
    if scores.shape[1] > 1024:
        raise ValueError("a window has at most 1,024 subwords")
    with nogil:
        for row in range(scores.shape[0]):
            softmax_row(&scores[row, 0], powers, scores.shape[1])


def quantize(const float[:, ::1] values, int8_t[:, ::1] out, float[::1] scales):
    cdef Py_ssize_t row
    with nogil:
        for row in range(values.shape[0]):
            quantize_row(&values[row, 0], &out[row, 0], &scales[row], values.shape[1])


def rescale(int32_t[:, ::1] sums, const float[::1] row_scales, const float[::1] column_scales, const float[::1] bias):
    cdef Py_ssize_t row
    with nogil:
        for row in range(row_scales.shape[0]):
            rescale_row(&sums[row, 0], row_scales[row], &column_scales[0], &bias[0], sums.shape[1])
