"""Builds CAM++ once, and keeps it under a key of all that it was made from."""

import io
import logging
from contextlib import suppress
from pathlib import Path

import numpy as np

from tracker.assets import fingerprint
from tracker.files import write_whole
from tracker.neural import checkpoint
from tracker.neural.ear import NetworkEar, centred

_SOURCES = (
    "neural/*.py", "samples/*.opus", "features/bands.py", "audio/simulate.py", "tracking/copies.py"
)  # fmt: skip

log = logging.getLogger(__name__)


def load_campplus(published: bytes, cache: Path) -> NetworkEar:
    """From the verified checkpoint. A build that is missing or damaged is made again."""
    path = cache / f"campplus-{fingerprint(*_SOURCES)}.npz"
    # A damaged file fails in many ways, at the latest on the archive's checksums.
    with suppress(Exception), path.open("rb") as file:
        return NetworkEar("campplus", np.load(file), centred, checkpoint.SHA256)
    from tracker.neural.build import build  # onnx is slow to import, and needed only here

    log.info("Preparing the network for this machine.")
    built = build(checkpoint.read_weights(published))
    np.savez(content := io.BytesIO(), allow_pickle=False, **built)
    try:
        write_whole(path, content.getvalue())
    except OSError as error:
        log.warning(
            "It cannot be kept in %s (%s), so each start repeats this.", cache, error.strerror
        )
    return NetworkEar("campplus", built, centred, checkpoint.SHA256)
