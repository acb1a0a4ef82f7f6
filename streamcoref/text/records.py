"""NumPy types of the structs in ext/records.pxd."""

import numpy as np
from numpy.typing import NDArray

Records = NDArray[np.void]
Ints = NDArray[np.int64]
Floats = NDArray[np.float32]


def record_type(**fields: str) -> np.dtype[np.void]:
    """A struct from NumPy type codes, each with the names of consecutive fields."""
    return np.dtype([(name, code) for code, names in fields.items() for name in names.split()], align=True)


TOKEN = record_type(i4="id shape start end", u4="word sentence paragraph speaker", u2="quote", u1="role opens_word")
TRACE = record_type(
    u4="first last sentence paragraph string first_word last_word words speaker", u2="quote", u1="role kind"
)
NAME = record_type(u4="first last mark", u2="stem", u1="title uses")
CLUE = np.dtype(
    [("name", NAME), ("type", "u1"), ("gender", "i1"), ("bulky", "u1"), ("personal", "u1"), ("alias", "u8")], align=True
)
