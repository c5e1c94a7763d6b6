"""Two recordings, before the whole panel."""

import math
from collections.abc import Sequence
from pathlib import Path

from tracker.errors import TrackerError
from tracker.features.speech import SpeechDetector
from tracker.lab.long.panel import FUSION, Panel
from tracker.lab.long.recogniser import Recogniser
from tracker.lab.long.transcript import Transcriber, Transcript
from tracker.settings import LIMITS
from tracker.tracking.channels import one_voice
from tracker.tracking.engine import Engine
from tracker.units import RATE, Floats

SHORTEST_S, LONGEST_S, FEWEST_WORDS = 10, 300, 15


def _recording(path: Path, channel: int | None, detector: SpeechDetector) -> Floats:
    try:
        samples = one_voice(path, LIMITS.clip_s, channel, detector)
    except TrackerError as error:
        raise TrackerError(error.code, f"{path}: {error.detail}") from None
    if len(samples) < SHORTEST_S * RATE:
        raise TrackerError(
            "too_little_speech",
            f"{path} lasts {len(samples) / RATE:.1f} s. These systems need {SHORTEST_S} s, and are "
            "meant for 30 s or more. For short clips, enrol one and identify the other.",
        )
    return samples[: LONGEST_S * RATE]


def _transcript(path: Path, samples: Floats, transcribe: Transcriber) -> Transcript:
    transcript = Transcript.of(str(path), samples, transcribe)
    if (words := sum(bool(word.phones) for word in transcript.words)) < FEWEST_WORDS:
        raise TrackerError(
            "too_little_speech",
            f"Only {words} English words were made out in {path}; {FEWEST_WORDS} is the least.",
        )
    return transcript


def compared(
    paths: Sequence[Path], channel: int | None, engine: Engine, recogniser: str
) -> tuple[dict[str, float], float]:
    """Each system's score, and the fused likelihood ratio. The first of the two is enrolled."""
    detector = SpeechDetector.load()
    recordings = [(path, _recording(path, channel, detector)) for path in paths]
    transcribe = Recogniser(recogniser)
    first, second = (_transcript(*recording, transcribe) for recording in recordings)
    scores = {name: own.item() for name, own in Panel(engine).scores([first], [second]).items()}
    return {name: round(score, 2) for name, score in scores.items()}, math.exp(scores[FUSION])
