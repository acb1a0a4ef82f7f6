import numpy as np
from numpy.typing import NDArray

from streamcoref.text.records import Floats

def quantize(values: Floats, out: NDArray[np.int8], scales: Floats) -> None:
    """Write each row of `values` to `out` as int8, and its scale to `scales`."""

def rescale(sums: NDArray[np.int32], row_scales: Floats, column_scales: Floats, bias: Floats) -> None:
    """Overwrite the first `len(row_scales)` rows of `sums` with the float32 values that they stand for."""

def softmax(scores: NDArray[np.int16]) -> None:
    """Overwrite each row of bfloat16 values, given as their bits, with its softmax."""
