"""Reads the weights of a torch checkpoint, without torch."""

import io
import math
import pickle
import zipfile
from collections import OrderedDict
from typing import Any

import numpy as np

from tracker.units import Floats


def _tensor(storage: Floats, offset: int, shape: tuple[int, ...], *_: object) -> Floats:
    return storage[offset : offset + math.prod(shape)].reshape(shape)


_ALLOWED = {
    ("collections", "OrderedDict"): OrderedDict,
    ("torch._utils", "_rebuild_tensor_v2"): _tensor,
    ("torch", "FloatStorage"): "<f4",
    ("torch", "LongStorage"): "<i8",
}


def read_weights(checkpoint: bytes) -> dict[str, Floats]:
    archive = zipfile.ZipFile(io.BytesIO(checkpoint))

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            return _ALLOWED[module, name]

        def persistent_load(self, reference: Any) -> Any:
            _, dtype, key, *_ = reference
            return np.frombuffer(archive.read(f"archive/data/{key}"), dtype)

    return dict(Unpickler(archive.open("archive/data.pkl")).load())
