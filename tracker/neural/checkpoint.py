"""Getting the published CAM++ checkpoint, and reading it without torch."""

import hashlib
import io
import logging
import math
import pickle
import time
import zipfile
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tracker import settings
from tracker.errors import TrackerError
from tracker.files import write_whole
from tracker.units import Floats

FILE_NAME = "campplus_cn_en_common.pt"
SIZE = 28_044_640
SHA256 = "92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199"
NOT_PUBLISHED = "is not the published CAM++ checkpoint: its SHA-256 differs."
SLOW_FAILURE_S, RETRY_AFTER_S = 1, 3600

log = logging.getLogger(__name__)


def is_published(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256


def fetch(folder: Path, url: str, insist: bool = True) -> bytes:
    """The verified checkpoint, from the folder or else downloaded into it.

    Unless told to `insist`, it does not wait again for an address that lately kept it waiting.
    """
    path = folder / FILE_NAME
    try:
        if is_published(content := path.read_bytes()):
            return content
        if folder != settings.models_folder():  # only our own cache may be overwritten
            raise TrackerError("no_model", f"{path} {NOT_PUBLISHED}")
    except (FileNotFoundError, NotADirectoryError):
        pass
    try:
        content = _download(url, insist)
    except OSError as error:
        source = url if url == settings.MODEL_URL else "the file from --model-url"
        raise TrackerError(
            "no_model",
            f"The CAM++ checkpoint could not be downloaded ({error}). "
            f"Save {source} as {path}, or give another address with --model-url.",
        ) from error
    if not is_published(content):
        raise TrackerError("no_model", f"What was downloaded {NOT_PUBLISHED}")
    try:
        write_whole(path, content)
    except OSError as error:
        log.warning("It cannot be kept in %s (%s). Give --models.", folder, error.strerror)
    return content


def _download(url: str, insist: bool) -> bytes:
    failed = settings.cache_folder() / f"failed-{hashlib.sha256(url.encode()).hexdigest()[:16]}"
    if not insist and failed.exists() and abs(time.time() - failed.stat().st_mtime) < RETRY_AFTER_S:
        raise OSError("it failed within the last hour; --engine neural tries again at once")
    from tracker.neural.download import download  # slow to import, and needed once

    began = time.monotonic()
    try:
        return download(url, SIZE, "CAM++")
    except OSError:
        if time.monotonic() - began > SLOW_FAILURE_S:
            with suppress(OSError):
                write_whole(failed, b"")
        raise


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
