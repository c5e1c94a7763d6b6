"""Choosing and loading an engine."""

import logging
from pathlib import Path

import numpy as np

from tracker import settings
from tracker.assets import MODELS, file_hash
from tracker.errors import TrackerError
from tracker.gmm.ear import MixtureEar
from tracker.neural import checkpoint
from tracker.neural.cache import load_campplus
from tracker.neural.ear import NetworkEar, uncentred
from tracker.tracking.engine import Engine
from tracker.tracking.follower import Follower
from tracker.tracking.sliding_follower import SlidingFollower
from tracker.tracking.voice_follower import VoiceFollower

FELL_BACK = "Using the builtin engine, which names far fewer people in noise."

log = logging.getLogger(__name__)


def _small_network(fitted: Path) -> NetworkEar:
    with np.load(file := fitted / "network.npz") as built:
        return NetworkEar("small", built, uncentred, file_hash(file))


def builtin_engine(fitted: Path = MODELS) -> Engine:
    high, low = (MixtureEar(energy, fitted / "mixtures.npz") for energy in ("high", "low"))
    return Engine("builtin", {_small_network(fitted): 0.6, high: 0.35, low: 0.05})


def neural_engine(models: Path, url: str, fitted: Path = MODELS, insist: bool = True) -> Engine:
    campplus = load_campplus(checkpoint.fetch(models, url, insist), settings.cache_folder())
    return Engine("neural", {campplus: 0.75, _small_network(fitted): 0.25})


def load_engine(choice: str, models: Path, url: str) -> tuple[Engine, str | None]:
    """With a notice if `auto` had to settle for the builtin engine."""
    if choice not in ("auto", "neural", "builtin"):
        raise TrackerError("bad_parameter", f"The engine is auto, neural or builtin, not {choice}.")
    notice = None
    if choice != "builtin":
        try:
            return neural_engine(models, url, insist=choice == "neural"), None
        except (TrackerError, OSError) as error:
            if choice == "neural":
                raise
            notice = f"{FELL_BACK} {error}"
            log.warning("%s", notice)
    return builtin_engine(), notice


def new_follower(engine: Engine) -> Follower:
    return SlidingFollower(engine) if engine.name == "builtin" else VoiceFollower()
