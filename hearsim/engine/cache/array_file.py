"""Named arrays in one file: a line of JSON, their bytes, and a checksum of both.

A run writes one for every response, and NumPy's own archives take several times as long.
"""

import json
import zlib
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]


def write_arrays(file: BinaryIO, key: str, arrays: Arrays) -> None:
    arrays = {name: np.asarray(array) for name, array in arrays.items()}
    # The order in memory is kept, since the rounding of a sum can depend on it.
    layout = {
        name: (array.shape, dtype_to_descr(array.dtype), "F" if np.isfortran(array) else "C")
        for name, array in arrays.items()
    }
    checksum = 0
    for part in (json.dumps([key, layout]).encode(), b"\n", *map(_bytes, arrays.values())):
        file.write(part)
        checksum = zlib.crc32(part, checksum)
    file.write(checksum.to_bytes(4))


def read_arrays(file: Any, key: str) -> Arrays:
    """Raises an error, of any type, if the file is damaged or was written for another key."""
    own_key, layout = json.loads(header := file.readline())
    arrays, checksum = {}, zlib.crc32(header)
    for name, (shape, description, order) in layout.items():
        arrays[name] = np.empty(shape, descr_to_dtype(description), order)
        if file.readinto(part := _bytes(arrays[name])) < len(part):
            raise ValueError("it is cut short")
        checksum = zlib.crc32(part, checksum)
    if own_key != key or file.read() != checksum.to_bytes(4):
        raise ValueError("it is damaged")
    return arrays


def _bytes(array: NDArray[Any]) -> Any:
    """A view of the array's memory. NumPy raises an error for an array of Python objects."""
    return array.ravel("A").view(np.uint8).data
