"""Judges a recording that somebody is to be enrolled from."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tracker.embedding.statistics import Statistics
from tracker.enrolment.checks import Checker
from tracker.enrolment.voiceprint import make_voiceprint, unaugmented
from tracker.errors import TrackerError
from tracker.frontend.clip import MOST_PIECES, PIECE_FRAMES, find_speech
from tracker.frontend.conditions import Conditions
from tracker.frontend.vad import VoiceActivityDetector
from tracker.scoring.confusability import AT_RISK, Forecast
from tracker.scoring.gallery import Entry
from tracker.scoring.roster import Roster
from tracker.units import FRAME_SAMPLES, Floats

LEAST_SPEECH_S = 2
MOST_STORED_SAMPLES = MOST_PIECES * PIECE_FRAMES * FRAME_SAMPLES
CLIPPED_SHARE = 0.003
POOR_CONTRAST = 0.9  # nats; speech at 0 dB SNR has about this much at most
DUPLICATE_SCORE = 3  # natural log-odds
STORED_PEAK = 0.9

Flaw = Literal["clipping", "noisy", "narrow_band", "second_voice", "duplicate", "confusable"]


@dataclass(frozen=True)
class Assessment:
    samples: Floats  # what is to be stored: a minute at most, at a set peak level
    speech_seconds: float
    flaws: list[Flaw]
    voiceprint: Statistics


def _clipped(samples: Floats) -> bool:
    near = 0.01 * np.ptp(samples)
    flat = np.count_nonzero((samples > samples.max() - near) | (samples < samples.min() + near))
    return int(flat) > CLIPPED_SHARE * len(samples)


def recording_flaws(samples: Floats, voiceprint: Statistics) -> list[Flaw]:
    """Those of how a clip was recorded, whoever is in it."""
    conditions = Conditions.of(voiceprint.spectra)
    found: dict[Flaw, bool] = {
        "clipping": _clipped(samples),
        "noisy": conditions.contrast.max() < POOR_CONTRAST,
        "narrow_band": conditions.narrow > 0.5,
    }
    return [flaw for flaw in found if found[flaw]]


def _similarity_flaws(voiceprint: Statistics, others: Roster) -> list[Flaw]:
    match = others.match(unaugmented(others.engine, voiceprint))
    if match.accepted and (match.score or 0) > DUPLICATE_SCORE:
        return ["duplicate"]
    entries = [Entry.of(others.engine, voiceprint), *others.entries.values()]
    forecast = Forecast(others.engine, others.calibration.confusability, entries)
    return ["confusable"] if forecast.mistakes([0]).max() >= AT_RISK else []


def assess(
    samples: Floats, others: Roster, vad: VoiceActivityDetector, checker: Checker, force: bool
) -> Assessment:
    """Refuses a clip with too little speech or, without `force`, with a second voice.

    `others` is everyone but the person in the recording.
    """
    samples = samples - np.float32(samples.sum(dtype=float) / max(1, len(samples)))
    samples *= STORED_PEAK / max(1e-9, samples.max(initial=0), -samples.min(initial=0))
    speech = find_speech(samples, vad)
    if not speech.pieces:
        raise TrackerError("no_speech", "No speech was found. Record about 5 s of talking.")
    if speech.seconds < LEAST_SPEECH_S:
        raise TrackerError(
            "too_little_speech",
            f"Only {speech.seconds:.1f} s of speech was found; {LEAST_SPEECH_S} s is the least. "
            "Record about 5 s of talking.",
        )
    second_voice = checker.second_voice(speech.pieces)
    if second_voice == "yes" and not force:
        raise TrackerError(
            "second_voice",
            "The clip seems to hold two people. Use one of this person alone, or if it is, "
            "give `force`.",
        )
    if len(samples) > MOST_STORED_SAMPLES:
        samples = np.concatenate([piece.samples for piece in speech.pieces])
    voiceprint = make_voiceprint(others.engine, speech.pieces)
    flaws = recording_flaws(samples, voiceprint)
    if second_voice != "no":
        flaws.append("second_voice")
    flaws += _similarity_flaws(voiceprint, others)
    return Assessment(samples, speech.used_seconds, flaws, voiceprint)
