"""What becomes of streams whose rate or encoding is wrongly declared, and of honest ones.

    python scripts/mislabelled.py ACCEPTANCE_FOLDER

It uses the first 15 s of the acceptance conversations. TRACKER_MODELS says where the checkpoint is.
"""

import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.path.extend([sys.argv[1], str(Path(__file__).parent.parent / "tests")])

import numpy as np
from files import at_rate
from trials import Corpus, conversation

from tracker import Tracker
from tracker.audio.pcm import Format
from tracker.service.pcm_stream import PcmStream
from tracker.units import RATE

HONEST = "16 kHz"
CASES = {  # all are declared as 16-bit at 16 kHz
    HONEST: (16000, "PCM_16"),
    **{f"{rate / 1000:g} kHz": (rate, "PCM_16") for rate in (48000, 44100, 32000, 24000, 8000)},
    "float": (16000, "FLOAT"),
    "mu-law": (16000, "ULAW"),
}

corpus, found = Corpus(Path(sys.argv[1]).parent / "corpus"), defaultdict(list)
for index, group in enumerate(corpus.groups()):
    with (
        tempfile.TemporaryDirectory() as data,
        Tracker(data, engine="neural", models=os.environ.get("TRACKER_MODELS")) as tracker,
    ):
        for speaker in group:
            tracker.enroll(speaker, (corpus.enrolment(speaker), RATE))
        for seed in range(6 * index, 6 * index + 6):
            recording = conversation(corpus, group, seed)
            cast = {None, *(voice for *_, voice in recording.turns)}
            for case, (rate, subtype) in CASES.items():
                raw = at_rate(0.9 * recording.samples[: 15 * RATE], rate, "RAW", subtype)
                events = PcmStream(tracker.stream(), Format()).push(raw)
                names = [event.speaker for event in events if event.type == "decision"]
                warned = any(event.type == "warning" for event in events)
                found[case].append((warned, sum(name not in cast for name in names), len(names)))
for case, rows in found.items():
    warned, wrong, decisions = np.sum(rows, axis=0)
    print(
        f"{case}: {warned} of {len(rows)} warned; {wrong} of {decisions} decisions name an absentee"
    )
