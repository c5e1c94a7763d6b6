"""Builds an extractor from a published model once, and keeps it under a key of all its inputs."""

import hashlib
import io
import logging
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np

from tracker.assets import fingerprint
from tracker.audio import samples, simulate
from tracker.embedding.augmentations import Augmenter
from tracker.embedding.backend import Built, with_backend
from tracker.embedding.manifest import Source
from tracker.embedding.network import NetworkParts
from tracker.embedding.neural import NeuralExtractor, Normalisation
from tracker.files import write_whole

AUGMENTER = Augmenter(samples.everyone)
SPEEDS = (0.82, 0.91, 1, 1.1, 1.2)  # each makes another voice of a shipped one
_CODE = (
    "embedding/**/*.py", "engines/cache.py", "samples/*.opus", "frontend/filterbanks.py",
    "audio/simulate.py",
)  # fmt: skip

log = logging.getLogger(__name__)


def _build(source: Source, content: bytes, normalised: Normalisation) -> Built:
    parts = NetworkParts(content)
    if source.loader == "campplus_checkpoint":
        # onnx is slow to import, and needed only here.
        from tracker.embedding.campplus.build import network_parts
        from tracker.embedding.campplus.checkpoint import read_weights

        parts = network_parts(read_weights(content), samples.everyone())
    voices = [
        simulate.at_speed(samples.speech(voice), speed)
        for voice, speed in product(samples.VOICES, SPEEDS)
    ]
    return with_backend(parts, normalised, voices, AUGMENTER)


def built_extractor(
    source: Source, content: bytes, normalised: Normalisation, cache: Path
) -> NeuralExtractor:
    """From a model file's verified content. A build that is missing or damaged is made again."""
    model_hash = source.sha256 or hashlib.sha256(content).hexdigest()
    path = cache / f"{model_hash[:16]}-{normalised.__name__}-{fingerprint(*_CODE)}.npz"
    # A damaged file fails in many ways, at the latest on the archive's checksums.
    with suppress(Exception), path.open("rb") as file:
        return NeuralExtractor(np.load(file), normalised, model_hash)
    log.info("Preparing the network for this machine.")
    built = _build(source, content, normalised)
    np.savez(archive := io.BytesIO(), allow_pickle=False, **built)
    try:
        write_whole(path, archive.getvalue())
    except OSError as error:
        log.warning(
            "It cannot be kept in %s (%s), so each start repeats this.", cache, error.strerror
        )
    return NeuralExtractor(built, normalised, model_hash)
