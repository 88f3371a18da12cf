"""The container of a saved tree: an .npz file of numbered arrays with a JSON manifest among them."""

import contextlib
import errno
import json
import math
import os
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from jaxenv._util._files import write_atomically

_FORMAT = "jaxenv"
_VERSION = 1
_MANIFEST = "manifest.json"
_ZIP_MAGIC = b"PK\x03\x04"


def can_store(dtype: np.dtype[Any]) -> bool:
    if _is_extension(dtype):
        return True
    parts = [dtype[name].base for name in dtype.names or ()]
    return not dtype.hasobject and all(can_store(part) and not _is_extension(part) for part in parts)


def write(
    path: str, tree: Any, metadata: dict[str, Any], arrays: Iterable[np.ndarray], compress: bool
) -> None:
    manifest = {"format": _FORMAT, "version": _VERSION, "metadata": metadata, "tree": tree}
    with write_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_member(_MANIFEST, compress), json.dumps(manifest))
        for entry, array in enumerate(arrays):
            bits = array.view(f"u{array.itemsize}") if _is_extension(array.dtype) else array
            with archive.open(_member(f"{entry}.npy", compress), "w", force_zip64=True) as member:
                npy.write_array(member, bits, allow_pickle=False)


@contextlib.contextmanager
def read(path: str) -> Iterator["Archive"]:
    if os.path.isdir(path):
        raise IsADirectoryError(errno.EISDIR, "Expected the name of a file, not of a folder", path)
    with open(path, "rb") as file:
        yield Archive(path, file)


class Archive:
    """An open file of a format version that this release reads."""

    def __init__(self, path: str, file: BinaryIO) -> None:
        self.path = path
        start = file.read(len(_ZIP_MAGIC))
        if not start:
            raise ValueError(f"{path} is empty")
        if not _ZIP_MAGIC.startswith(start):
            raise self._foreign("it is no .npz archive")
        with self._reading("its table of contents"):
            self._zip = zipfile.ZipFile(file)
        if _MANIFEST not in self._zip.namelist():
            raise self._foreign(f"it holds no {_MANIFEST}")
        if min(member.header_offset for member in self._zip.infolist()) != 0:
            raise self.damaged("its table of contents is another archive's")
        with self._reading(_MANIFEST):
            manifest = json.loads(self._zip.read(_MANIFEST))
        if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT:
            raise self._foreign(f"its {_MANIFEST} is another program's")
        version = manifest.get("version")
        if type(version) is not int or version < 1:
            raise self.damaged("its manifest has no format version")
        if version > _VERSION:
            raise ValueError(
                f"{path} has format version {version}, but this release of jaxenv reads up to version "
                f"{_VERSION}. Upgrade it: pip install --upgrade jaxenv"
            )
        if not isinstance(manifest.get("metadata"), dict) or "tree" not in manifest:
            raise self.damaged("its manifest lacks the metadata or the tree")
        self.metadata: dict[str, Any] = manifest["metadata"]
        self.tree: Any = manifest["tree"]

    def check_entries(self, entries: Iterable[int]) -> None:
        if sorted(self._zip.namelist()) != sorted([_MANIFEST, *(f"{entry}.npy" for entry in entries)]):
            raise self.damaged("its arrays are not those that its manifest lists")

    def size(self, entry: int) -> int:
        """The bytes that an array takes, once its header agrees with the table of contents."""
        name = f"{entry}.npy"
        with self._reading(name), self._zip.open(name) as member:
            is_short = npy.read_magic(member) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0)(member)
            size = math.prod(shape) * dtype.itemsize
            # It also makes sure that reading the array reaches the member's end, where the CRC is checked.
            if member.tell() + size != self._zip.getinfo(name).file_size:
                raise ValueError("its length does not fit its shape")
        return size

    def array(self, entry: int, dtype: str, shape: list[int]) -> np.ndarray:
        name = f"{entry}.npy"
        with self._reading(name), self._zip.open(name) as member:
            array = npy.read_array(member, allow_pickle=False)
        if array.dtype.name != dtype and array.dtype.kind == "u":
            if dtype not in np.sctypeDict:
                raise ValueError(f"{self.path} holds the dtype {dtype!r}, which this JAX lacks. Upgrade JAX.")
            if _is_extension(np.dtype(dtype)) and np.dtype(dtype).itemsize == array.itemsize:
                array = array.view(dtype)
        if (array.dtype.name, list(array.shape)) != (dtype, shape):
            raise self.damaged(
                f"{name} is {array.dtype.name}{list(array.shape)}, but its manifest says {dtype}{shape}"
            )
        return array

    def damaged(self, cause: str) -> ValueError:
        return ValueError(f"{self.path} is truncated or damaged: {cause}")

    def _foreign(self, cause: str) -> ValueError:
        return ValueError(f"{self.path} was not written by jaxenv.save, or is damaged: {cause}")

    @contextlib.contextmanager
    def _reading(self, part: str) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise MemoryError(f"{self.path} does not fit in the memory that is free") from None
        except Exception as error:  # zipfile, json and NumPy raise a dozen kinds on bad bytes
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise OSError(error.errno, error.strerror, self.path) from None
            raise self.damaged(f"{part} cannot be read ({str(error) or type(error).__name__})") from None


def _member(name: str, compress: bool) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)  # its date is fixed, so equal trees give equal files
    member.external_attr = 0o644 << 16
    member.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    return member


def _is_extension(dtype: np.dtype[Any]) -> bool:
    """Whether it is one of JAX's additions, such as bfloat16, for which .npy has no name."""
    return dtype.type.__module__.startswith("ml_dtypes")
