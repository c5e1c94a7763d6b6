"""Judges the recordings that someone is to be enrolled from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tracker.errors import TrackerError
from tracker.features.clip import MOST_PIECES, PIECE_FRAMES, find_speech
from tracker.features.conditions import Conditions
from tracker.features.speech import SpeechDetector
from tracker.messages import Advice, AdviceCode, Sample
from tracker.tracking.checks import Checker
from tracker.tracking.engine import Engine, Heard, total
from tracker.tracking.gallery import Entry
from tracker.tracking.risks import confusable
from tracker.tracking.roster import Roster
from tracker.units import FRAME_SAMPLES, Floats

LEAST_SPEECH_S, ENOUGH_SPEECH_S = 2, 3.5
SHORTEST_CLIP_S = 1  # a stored clip that is shorter has been cut off
MOST_STORED_SAMPLES = MOST_PIECES * PIECE_FRAMES * FRAME_SAMPLES
CLIPPED_SHARE = 0.003
POOR_CONTRAST = 0.9  # nats; speech at 0 dB SNR has about this much at most
SAME_PERSON_SCORE = 3  # natural log-odds
STORED_PEAK = 0.9
SECOND_VOICE = "There may be a second voice. Use a clip of this person alone."
DUPLICATE = (
    "This voice is very like one that is enrolled under another name; the Voices view or "
    "`tracker voices` says which. If it is the same person, remove one of the two."
)
CONFUSABLE = (
    "This voice may be mixed up with one that is enrolled; the Voices view or `tracker voices` "
    "says which. Add a clip of each, from where they will be heard."
)


@dataclass(frozen=True)
class Clip:
    """A recording that is fit to be stored."""

    samples: Floats
    speech_seconds: float
    advice: list[Advice]
    voiceprint: Floats


def _clipped(samples: Floats) -> bool:
    near = 0.01 * np.ptp(samples)
    flat = np.count_nonzero((samples > samples.max() - near) | (samples < samples.min() + near))
    return int(flat) > CLIPPED_SHARE * len(samples)


def recording_advice(samples: Floats, heard: Heard) -> list[Advice]:
    """On how a clip was recorded, whoever is in it."""
    conditions, findings = Conditions.of(heard.spectra), dict[AdviceCode, str]()
    if _clipped(samples):
        findings["clipping"] = "The recording is clipped. Lower the gain, or move back a little."
    if conditions.contrast.max() < POOR_CONTRAST:
        findings["noisy"] = "The voice is barely above the noise. Add a clip from a quieter place."
    if conditions.narrow > 0.5:
        findings["narrow_band"] = (
            "The recording has telephone bandwidth. Unless this person will only be heard by "
            "phone, add a clip from a better microphone."
        )
    return [Advice(code=code, message=message) for code, message in findings.items()]


def assess(
    samples: Floats, others: Roster, detector: SpeechDetector, checker: Checker, force: bool
) -> Clip:
    """`others` is everyone but the person in the recording. `force` admits a second voice."""
    samples = samples - np.float32(samples.sum(dtype=float) / max(1, len(samples)))
    samples *= STORED_PEAK / max(1e-9, samples.max(initial=0), -samples.min(initial=0))
    speech, engine = find_speech(samples, detector), others.engine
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
    heard = engine.hear_all(speech.pieces)
    advice, voiceprint = recording_advice(samples, heard), engine.voiceprint(speech.pieces, heard)
    if second_voice != "no":
        advice.append(Advice(code="second_voice", message=SECOND_VOICE))
    if (opinion := others.judge(heard)).accepted and (opinion.score or 0) > SAME_PERSON_SCORE:
        advice.append(Advice(code="similar_speaker", message=DUPLICATE))
    elif confusable(Entry.of(engine, voiceprint), others):
        advice.append(Advice(code="similar_speaker", message=CONFUSABLE))
    return Clip(samples, speech.used_seconds, advice, voiceprint.packed())


def entry_of(engine: Engine, voiceprints: Sequence[Floats]) -> Entry:
    """From the packed voiceprints of one person's clips."""
    return Entry.of(engine, total([Heard.unpacked(numbers) for numbers in voiceprints]))


def check_same_person(clip: Clip, person: Entry | None, who: str, checker: Checker) -> None:
    """`who` names that `person` in the refusal. None has no usable clip to compare with."""
    if not (person and checker.same_speaker(person, entry_of(checker.engine, [clip.voiceprint]))):
        raise TrackerError(
            "different_voice",
            f"The clip does not sound like {who}, and may be somebody else. "
            "If it is the same person, give `force`.",
        )


def speaker_advice(samples: Sequence[Sample]) -> list[Advice]:
    """One good clip makes up for a poor one, but not for a clip of the wrong person."""
    found = [advice for sample in samples for advice in sample.advice]
    standing = [
        advice
        for advice in dict.fromkeys(found)
        if found.count(advice) == len(samples)
        or (advice.code in ("second_voice", "similar_speaker") and advice.message != CONFUSABLE)
    ]
    seconds = sum(sample.speech_seconds for sample in samples)
    if seconds < ENOUGH_SPEECH_S:
        message = f"There is only {seconds:.1f} s of speech. Add a clip, to reach 5 s or more."
        standing.append(Advice(code="little_speech", message=message))
    return standing
