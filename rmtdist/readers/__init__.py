"""Numeric files as arrays: NumPy, Parquet, IDX and text, each gzipped or not.

A format is known by the file's first bytes. Nothing is ever unpickled.
"""

import gzip
import io
import zlib
from pathlib import Path

import numpy as np

from rmtdist.errors import InputError
from rmtdist.readers import binary, text

MAX_BYTES = 16 << 30  # of a file, and of what a gzipped one unpacks to

_FOREIGN = {
    b"PK\x03\x04": "a zip archive (.npz, .xlsx or a PyTorch file)",
    b"\x80": "a pickle, which could run code",
    b"\x89HDF": "an HDF5 file",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"MATLAB ": "a MATLAB file",
    b"ARROW1": "a Feather file",
}


def _unpacked(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is over {MAX_BYTES >> 30} GiB. Give a subset of the rows.")
    content = path.read_bytes()
    if not content.startswith(b"\x1f\x8b"):
        return content
    unpacked = io.BytesIO()
    with gzip.open(io.BytesIO(content)) as stream:
        while piece := stream.read(1 << 24):
            if unpacked.tell() + len(piece) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES >> 30} GiB. Give fewer rows.")
            unpacked.write(piece)
    return unpacked.getvalue()


def _parsed(content: bytes) -> np.ndarray:
    if content.startswith(b"\x93NUMPY"):
        return binary.from_npy(content)
    if content.startswith(b"PAR1"):
        return binary.from_parquet(content)
    if content.startswith(b"\0\0"):
        return binary.from_idx(content)
    for magic, kind in _FOREIGN.items():
        if content.startswith(magic):
            raise ValueError(f"it is {kind}. Save the numbers as .npy, CSV or Parquet.")
    return text.from_text(content)


def _read(path: Path) -> np.ndarray:
    try:
        array = _parsed(_unpacked(path))
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {array.dtype} values. Save it as real numbers.")
    if not array.size:
        raise InputError(f"{path} holds no numbers.")
    array = np.atleast_1d(array)
    if array.dtype.kind == "f" and not (finite := np.isfinite(array)).all():
        row, column = divmod(int(finite.argmin()), array.size // len(array))
        raise InputError(
            f"{path} has a NaN, infinite or missing value in data row {row + 1}, column "
            f"{column + 1} ({finite.size - finite.sum():,} in all). Remove or fill them."
        )
    return array


def read_matrix(path: Path) -> np.ndarray:
    """A data set, a sample a row, in the type that the file holds. Images are flattened."""
    array = _read(path)
    matrix = array.reshape(len(array), -1)
    if array.ndim == 1:
        raise InputError(
            f"{path} holds one list of {len(array):,} numbers (labels, perhaps). "
            "A data set has a row per sample and a column per feature."
        )
    widest = (matrix.max(0).astype(float) - matrix.min(0)).max()
    if not widest:
        raise InputError(f"{path} needs at least two different rows to have a covariance.")
    if not 1e-30 <= widest <= 1e30:
        raise InputError(f"{path} has values that span {widest:g}. Rescale them nearer to 1.")
    return matrix


def read_vector(path: Path) -> np.ndarray:
    """One column or one row of numbers."""
    array = _read(path)
    if array.size != max(array.shape):
        shape = "×".join(map(str, array.shape))
        raise InputError(f"{path} holds a {shape} table. Give one column or one row of numbers.")
    return array.reshape(-1).astype(float)
