"""Choosing and loading an engine."""

import logging
from pathlib import Path

from tracker import settings
from tracker.assets import MODELS
from tracker.errors import TrackerError
from tracker.gmm.engine import BuiltinEngine
from tracker.gmm.follower import SlidingFollower
from tracker.neural.follower import VoiceFollower
from tracker.tracking.engine import Engine
from tracker.tracking.follower import Follower

log = logging.getLogger(__name__)


def load_engine(choice: str, models: Path, url: str) -> tuple[Engine, str | None]:
    """With a notice if `auto` had to settle for the builtin engine."""
    if choice not in ("auto", "neural", "builtin"):
        raise TrackerError("bad_parameter", f"The engine is auto, neural or builtin, not {choice}.")
    notice = None
    if choice != "builtin":
        from tracker.neural.cache import load_neural  # the builtin engine needs no onnxruntime

        try:
            return load_neural(models, url, settings.cache_folder()), None
        except TrackerError as error:
            if choice == "neural":
                raise
            notice = f"Using the builtin engine, which names far fewer people in noise. {error}"
            log.warning("%s", notice)
    return BuiltinEngine(MODELS / "mixtures.npz"), notice


def new_follower(engine: Engine) -> Follower:
    return SlidingFollower(engine) if isinstance(engine, BuiltinEngine) else VoiceFollower()
