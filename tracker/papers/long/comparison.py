"""Whether two recordings are of one person, by the fusion of all the systems."""

import math
from collections.abc import Sequence
from pathlib import Path

from tracker.embedding.engine import Engine
from tracker.errors import TrackerError
from tracker.papers.long.fused_systems import FUSION, FusedSystems
from tracker.papers.long.recogniser import Recogniser
from tracker.papers.long.transcript import Transcriber, Transcript
from tracker.units import RATE, Floats

SHORTEST_S, LONGEST_S, FEWEST_WORDS = 10, 300, 15


def _transcript(path: Path, samples: Floats, transcribe: Transcriber) -> Transcript:
    transcript = Transcript.of(str(path), samples[: LONGEST_S * RATE], transcribe)
    if (words := sum(bool(word.phones) for word in transcript.words)) < FEWEST_WORDS:
        raise TrackerError(
            "too_little_speech",
            f"Only {words} English words were made out in {path}; {FEWEST_WORDS} is the least.",
        )
    return transcript


def compared(
    recordings: Sequence[tuple[Path, Floats]], engine: Engine, recogniser: str
) -> tuple[dict[str, float], float]:
    """Each system's score, and the fused likelihood ratio. The first of the two is enrolled."""
    for path, samples in recordings:
        if len(samples) < SHORTEST_S * RATE:
            raise TrackerError(
                "too_little_speech",
                f"{path} lasts {len(samples) / RATE:.1f} s. The paper's systems need {SHORTEST_S} "
                "s, and are meant for 30 s or more. For short clips, leave out --papers.",
            )
    systems, transcribe = FusedSystems(engine), Recogniser(recogniser)
    first, second = (_transcript(*recording, transcribe) for recording in recordings)
    scores = {name: own.item() for name, own in systems.scores([first], [second]).items()}
    return scores, math.exp(scores[FUSION])
