"""How often enrolment refuses one voice, two voices, a stranger's clip and a person's own.

    python scripts/enrolment_checks.py neural|builtin CORPUS

CORPUS is the acceptance corpus. TRACKER_MODELS says where the checkpoint is.
"""

import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from scipy.signal import fftconvolve

from tracker import Tracker, TrackerError
from tracker.audio import simulate
from tracker.frontend.clip import find_speech
from tracker.papers.experiments.dataset import read_sexes
from tracker.training.corpus import sounds_in, speakers_in, without_pauses
from tracker.training.enrolment_trials import two_voices
from tracker.units import RATE

engine, corpus = sys.argv[1], Path(sys.argv[2])
rng, refused = np.random.default_rng(0), defaultdict(list)
speakers = speakers_in(corpus / "speakers")
sexes = read_sexes(corpus / "sexes.tsv", list(speakers))
noises = [*sounds_in(corpus / "noise/diverse"), *sounds_in(corpus / "noise/vehicle")]
rooms = [*sounds_in(corpus / "rooms"), *sounds_in(corpus / "hard-rooms")]


def pick(options):
    return options[rng.integers(len(options))]


def said(name, seconds, session=0):
    talk = without_pauses(speakers[name][session])
    excerpt = talk[rng.integers(len(talk) - seconds * RATE) :][: seconds * RATE]
    return excerpt / excerpt.std()


def noisy(speech):
    return simulate.mixed(speech, simulate.excerpt(pick(noises), len(speech), rng), 5)


def note_clip(kind, clip):
    """The check alone, since making a voiceprint too would take four times as long."""
    if (speech := find_speech(clip, tracker._vad)).seconds >= 2:
        refused[kind].append(tracker._checker.second_voice(speech.pieces) == "yes")


def note_addition(kind, speaker, clip):
    try:
        tracker.remove_sample(
            speaker.id, tracker.add_samples(speaker.id, (clip, RATE)).samples[1].id
        )
        refused[kind].append(False)
    except TrackerError:
        refused[kind].append(True)


models = os.environ.get("TRACKER_MODELS")
with tempfile.TemporaryDirectory() as data, Tracker(data, engine=engine, models=models) as tracker:
    for name, sessions in speakers.items():
        others = [other for other in speakers if other != name and sexes[other] == sexes[name]]
        for _ in range(2):
            note_clip("one voice, at 5 dB SNR", noisy(said(name, 5)))
            note_clip("one voice, at 5 dB SNR", simulate.narrowed(noisy(said(name, 5))))
            for kind in ("in turn", "alternating", "overlapping", "at once"):
                note_clip(
                    f"two, {kind}", two_voices(said(name, 3), said(pick(others), 3), kind, rng)
                )
        speaker = tracker.enroll(name, (said(name, 5), RATE), force=True)
        for _ in range(2):
            note_addition("a stranger's clip", speaker, said(pick(others), 5))
        if len(sessions) > 1:
            elsewhere = fftconvolve(said(name, 5, session=1), pick(rooms))
            note_addition("their own, from another day and room", speaker, elsewhere)
        tracker.remove(speaker.id)
for kind, outcomes in refused.items():
    print(f"{kind}: {sum(outcomes)} of {len(outcomes)} refused, {100 * np.mean(outcomes):.1f}%")
