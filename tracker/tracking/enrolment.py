"""Judges a recording that someone is to be enrolled from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tracker.audio.decode import Audio, decode
from tracker.audio.sides import Sides
from tracker.errors import TrackerError
from tracker.features.clip import find_speech
from tracker.features.conditions import Conditions
from tracker.features.speech import SpeechDetector
from tracker.messages import Advice, AdviceCode, Sample
from tracker.tracking.engine import Heard
from tracker.tracking.gallery import Entry
from tracker.tracking.halves import likeness_of_halves
from tracker.tracking.risks import confusable
from tracker.tracking.roster import Roster
from tracker.units import Floats

LEAST_SPEECH_S, ENOUGH_SPEECH_S = 2, 3.5
CLIPPED_SHARE = 0.003
POOR_CONTRAST = 0.9  # nats; speech at 0 dB SNR has about this much at most
SAME_PERSON_SCORE, OTHER_PERSON_SCORE = 3, -4  # natural log-odds
OWN_SIDE_S = 1  # of speech that is on one channel far more than on any other
STORED_PEAK = 0.9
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
    heard: Heard
    voiceprint: Floats


def _clipped(samples: Floats) -> bool:
    near = 0.01 * np.ptp(samples)
    flat = np.count_nonzero((samples > samples.max() - near) | (samples < samples.min() + near))
    return int(flat) > CLIPPED_SHARE * len(samples)


def assess(samples: Floats, others: Roster, detector: SpeechDetector) -> Clip:
    """`others` is everyone but the person in the recording."""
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
    heard = engine.hear_all(speech.pieces)
    conditions, opinion = Conditions.of(heard.spectra), others.judge(heard)
    findings: dict[AdviceCode, str] = {}
    if _clipped(samples):
        findings["clipping"] = "The recording is clipped. Lower the gain, or move back a little."
    if conditions.contrast.max() < POOR_CONTRAST:
        findings["noisy"] = "The voice is barely above the noise. Add a clip from a quieter place."
    if conditions.narrow > 0.5:
        findings["narrow_band"] = (
            "The recording has telephone bandwidth. Unless this person will only be heard by "
            "phone, add a clip from a better microphone."
        )
    if likeness_of_halves(engine, speech.pieces) < others.calibration.one_voice:
        findings["second_voice"] = "There may be a second voice. Use a clip of this person alone."
    voiceprint = engine.voiceprint(speech.pieces, heard)
    if opinion.accepted and (opinion.score or 0) > SAME_PERSON_SCORE:
        findings["similar_speaker"] = (
            "This voice is very like one that is enrolled under another name; the Voices view or "
            "`tracker voices` says which. If it is the same person, remove one of the two."
        )
    elif confusable(Entry.of(engine, voiceprint), others):
        findings["similar_speaker"] = CONFUSABLE
    advice = [Advice(code=code, message=message) for code, message in findings.items()]
    return Clip(samples, speech.seconds, advice, heard, voiceprint.packed())


def one_voice(
    audio: Audio, longest_s: int, channel: int | None, detector: SpeechDetector
) -> Floats:
    """Decodes a clip. Mixing two people's channels would make a voice that is neither's."""
    sides = Sides()
    samples = decode(audio, longest_s, channel, sides.add if channel is None else None)
    spoken = [find_speech(side, detector).seconds for side in sides.rivals()]
    if sum(seconds >= OWN_SIDE_S for seconds in spoken) > 1:
        raise TrackerError(
            "several_voices",
            "The channels seem to hold different people. Pick one with `channel`: "
            "0 is the left, and 1 the right.",
        )
    return samples


def check_same_person(clip: Clip, person: Roster) -> None:
    score = person.judge(clip.heard).score
    if score is not None and score < OTHER_PERSON_SCORE:
        raise TrackerError(
            "different_voice",
            "The clip sounds like somebody else. If it is this speaker, add it with `force`.",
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
