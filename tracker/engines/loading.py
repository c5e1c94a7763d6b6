"""From an engine's name or manifest to the engine."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tracker import settings
from tracker.assets import MODELS, file_hash
from tracker.diarization.config import DiarizerConfig
from tracker.embedding.engine import Engine
from tracker.embedding.extractor import Extractor
from tracker.embedding.gmm import GmmExtractor
from tracker.embedding.manifest import ExtractorSpec, Manifest
from tracker.embedding.neural import NeuralExtractor, level_normalised, mean_normalised
from tracker.engines.cache import AUGMENTER, built_extractor
from tracker.engines.sources import Sources
from tracker.enrolment.checks import Checks
from tracker.errors import TrackerError
from tracker.scoring.calibration import Calibration

PREFERRED, FALLBACK = SHIPPED = "neural", "builtin"  # `auto` tries them in this order
FELL_BACK = f"Using the {FALLBACK} engine, which names far fewer people in noise."

log = logging.getLogger(__name__)


def manifest_path(choice: str | Path) -> Path:
    """For the name of a shipped engine, or a manifest's own path."""
    if choice in SHIPPED:
        return MODELS / f"{choice}.json"
    if not Path(choice).is_file():
        raise TrackerError(
            "bad_parameter",
            f"The engine is auto, {', '.join(SHIPPED)}, or the path of a manifest that "
            f"`tracker calibrate` wrote, not {choice}.",
        )
    return Path(choice)


def _extractor(spec: ExtractorSpec, sources: Sources) -> Extractor:
    normalised = mean_normalised if spec.input == "mean_normalised" else level_normalised
    if (source := spec.sources[0]).loader in ("network", "gmm"):  # ours, with their back ends
        arrays: Mapping[str, Any]
        with np.load(path := sources.path(source)) as arrays:
            if source.loader == "gmm":
                return GmmExtractor(arrays, spec.input == "high_energy", file_hash(path))
            return NeuralExtractor(arrays, normalised, file_hash(path))
    return built_extractor(*sources.fetch(spec.sources), normalised, settings.cache_folder())


def build_engine(manifest: Manifest, sources: Sources) -> Engine:
    """Loads the extractors. The manifest need not be calibrated yet."""
    extractors = [_extractor(spec, sources) for spec in manifest.extractors]
    for spec, extractor in zip(manifest.extractors, extractors, strict=True):
        if extractor.dimensions != spec.dimensions:
            detail = f"{spec.name} has {extractor.dimensions} dimensions, not {spec.dimensions}."
            raise TrackerError("no_model", detail)
    return Engine(manifest, extractors, AUGMENTER)


def _calibrated_engine(choice: str | Path, models: Path, url: str, insist: bool) -> Engine:
    path = manifest_path(choice)
    engine = build_engine(
        manifest := Manifest.load(path), Sources(path.parent, models, url, insist)
    )
    try:
        Calibration.of(engine), Checks.of(engine), DiarizerConfig(**manifest.diarizer)
    except (KeyError, TypeError, ValueError) as error:
        raise TrackerError(
            "bad_parameter",
            f"{path} lacks constants, or has wrong ones ({' '.join(str(error).split()[:12])}). "
            "`tracker calibrate` writes them.",
        ) from None
    return engine


def load_engine(
    choice: str | Path, models: Path | None = None, url: str = settings.MODEL_URL
) -> tuple[Engine, str | None]:
    """With a notice if `auto` had to settle for the engine that needs no download."""
    models = models or settings.models_folder()
    if choice != "auto":
        return _calibrated_engine(choice, models, url, insist=True), None
    try:
        return _calibrated_engine(PREFERRED, models, url, insist=False), None
    except (TrackerError, OSError) as error:
        log.warning("%s", notice := f"{FELL_BACK} {error}")
    return _calibrated_engine(FALLBACK, models, url, insist=False), notice
