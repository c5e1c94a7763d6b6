"""Prints every event of some conversations, to show that a change to the code alters none.

    python scripts/record_events.py neural|builtin FOLDER > before.jsonl

Each FLAC file in FOLDER is followed twice: with nobody enrolled, and with a voice from the start of
every file. TRACKER_MODELS says where the checkpoint is.
"""

import os
import sys
import tempfile
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from tracker import Tracker
from tracker.audio.decode import decode
from tracker.units import RATE

engine, files = sys.argv[1], sorted(Path(sys.argv[2]).glob("*.flac"))
RANDOM = {"speaker_id": True, "candidates": {"__all__": {"speaker_id"}}}

with (
    tempfile.TemporaryDirectory() as data,
    Tracker(data, engine=engine, models=os.environ.get("TRACKER_MODELS")) as tracker,
):
    for enrolled in ([], files):
        for file in enrolled:
            speaker = tracker.enroll(file.stem, (decode(file)[: 20 * RATE], RATE), force=True)
            print(speaker.speech_seconds, [advice.code for advice in speaker.advice])
        for file in files:
            for event in [tracker.identify(file), *tracker.track(file)]:
                print(event.model_dump_json(exclude=RANDOM))
