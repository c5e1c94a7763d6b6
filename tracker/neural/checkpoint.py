"""Getting the published CAM++ checkpoint, and reading it without torch."""

import hashlib
import io
import math
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np

from tracker.errors import TrackerError
from tracker.files import write_whole
from tracker.units import Floats

FILE_NAME = "campplus_cn_en_common.pt"
SIZE = 28_044_640
SHA256 = "92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199"
PATIENCE_S = 5


def _verified(content: bytes, origin: object) -> bytes:
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise TrackerError(
            "no_model", f"{origin} is not the published CAM++ checkpoint: its SHA-256 differs."
        )
    return content


def _download(url: str) -> bytes:
    """Stops soon after the published size, whatever the server sends."""
    import httpx  # these two are slow to import, and needed once
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    content, columns = bytearray(), (*Progress.get_default_columns(), DownloadColumn())
    try:
        with httpx.stream("GET", url, timeout=PATIENCE_S, follow_redirects=True) as answer:
            if not answer.is_success:
                raise OSError(f"HTTP {answer.status_code}")
            with Progress(*columns, console=Console(stderr=True)) as progress:
                task = progress.add_task("Downloading CAM++", total=SIZE)
                for chunk in answer.iter_bytes():
                    content += chunk
                    progress.update(task, completed=len(content))
                    if len(content) > SIZE:
                        break
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise OSError(error) from error
    return bytes(content)


def fetch(folder: Path, url: str) -> bytes:
    """The verified checkpoint, from the folder or else downloaded into it."""
    path = folder / FILE_NAME
    if path.exists():
        return _verified(path.read_bytes(), path)
    try:
        content = _verified(_download(url), url)
        write_whole(path, content)
    except OSError as error:
        raise TrackerError(
            "no_model",
            f"The CAM++ checkpoint could not be downloaded ({error}). "
            f"Save {url} as {path}, or give another address with --model-url.",
        ) from error
    return content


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
