"""The manifest of an engine that stands on somebody's ONNX speaker model."""

import os
import re
from pathlib import Path

import numpy as np

from tracker.assets import file_hash
from tracker.embedding.manifest import ExtractorSpec, Manifest, Source
from tracker.embedding.network import Network, NetworkParts
from tracker.engines.loading import PREFERRED, manifest_path
from tracker.errors import TrackerError
from tracker.frontend.filterbanks import MEL_BINS


def _dimensions(model: Path) -> int:
    """By running it, since exports often leave their shapes open."""
    content, rng = model.read_bytes(), np.random.default_rng(0)
    try:
        network = Network(NetworkParts(content))
        short, long = (network(rng.standard_normal((n, MEL_BINS), np.float32)) for n in (40, 200))
    except Exception as error:  # onnxruntime's have no common base
        cause = " ".join(str(error).split()).rpartition(" : ")[2]
    else:
        if len(short) == len(long) > 1 and np.isfinite([short, long]).all():
            return len(long)
        cause = "its first output is not one embedding for the whole input"
    raise TrackerError(
        "no_model",
        f"{model} must be an ONNX model from (batch, frames, {MEL_BINS}) filterbanks to an "
        f"embedding, as WeSpeaker and 3D-Speaker export them: {cause}",
    )


def onnx_manifest(model: Path, path: Path) -> Manifest:
    """Uncalibrated, to be saved at `path`. It is the neural engine's, with the model for CAM++."""
    template = Manifest.load(manifest_path(PREFERRED))
    campplus, *others = template.extractors
    inside = model.resolve().is_relative_to(folder := path.resolve().parent)
    file = Path(os.path.relpath(model.resolve(), folder)) if inside else model.resolve()
    spec = ExtractorSpec(
        name="model",
        weight=campplus.weight,
        dimensions=_dimensions(model),
        input="mean_normalised",
        sources=[Source(loader="onnx", file=file.as_posix(), sha256=file_hash(model))],
    )
    name = re.sub("[^a-z0-9]", "_", path.stem.lower())[:40]
    return Manifest(name=name, extractors=[spec, *others], diarizer=template.diarizer)
