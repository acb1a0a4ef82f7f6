"""The two passes around an int8 matrix product. Each row has a scale of its own, so rows never affect each other."""

from libc.math cimport rintf
from libc.stdint cimport int8_t, int32_t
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


cdef vectorized quantize_row(const float* values, int8_t* out, float* scale, Py_ssize_t size) noexcept nogil:
    cdef int32_t bits, top = 0
    cdef float peak, inverse
    cdef Py_ssize_t at
    for at in range(size):  # magnitudes order as their bits do, and an integer maximum vectorises
        memcpy(&bits, &values[at], 4)
        top = max(top, bits & 0x7FFFFFFF)
    memcpy(&peak, &top, 4)
    peak = max(peak, <float>1e-20)
    scale[0], inverse = peak / 127, 127 / peak
    for at in range(size):
        out[at] = <int8_t><int32_t>rintf(values[at] * inverse)


cdef vectorized rescale_row(
    int32_t* sums, float scale, const float* scales, const float* bias, Py_ssize_t size
) noexcept nogil:
    cdef float value
    cdef Py_ssize_t at
    for at in range(size):
        value = <float>sums[at] * scale * scales[at] + bias[at]
        memcpy(&sums[at], &value, 4)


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
