"""Whether two recordings are of one person, by the engine alone."""

import math
from pathlib import Path

from tracker.enrolment.assessment import LEAST_SPEECH_S
from tracker.errors import TrackerError
from tracker.frontend.clip import find_speech
from tracker.frontend.vad import VoiceActivityDetector
from tracker.service.clip_scorer import ClipScorer
from tracker.service.clips import one_voice
from tracker.settings import LIMITS
from tracker.units import Floats

LARGEST_RATIO = 400  # the calibration has seen too few speakers to support more


def recording(path: Path, channel: int | None, vad: VoiceActivityDetector) -> Floats:
    """Its samples, or an error that names it."""
    try:
        samples = one_voice(path, LIMITS.clip_s, channel, vad)
    except TrackerError as error:
        raise TrackerError(error.code, f"{path}: {error.detail}") from None
    if (seconds := find_speech(samples, vad).seconds) < LEAST_SPEECH_S:
        detail = f"{path} has {seconds:.1f} s of speech; {LEAST_SPEECH_S} s is the least."
        raise TrackerError("too_little_speech", detail)
    return samples


def compared(scorer: ClipScorer, first: Floats, second: Floats) -> tuple[dict[str, float], float]:
    """The engine's score by its name, and the likelihood ratio. The first recording is enrolled."""
    score = scorer.log_likelihood_ratios([scorer.enrol(first)], [second]).item()
    ratio = min(LARGEST_RATIO, max(1 / LARGEST_RATIO, math.exp(score)))
    return {f"The {scorer.engine.name} engine": score}, ratio
