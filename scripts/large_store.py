"""How much a store of 10,000 speakers holds up streams and writers. Run it on an idle machine.

    python scripts/large_store.py neural|builtin

TRACKER_MODELS says where the checkpoint is. It needs 6 GB of temporary files.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import closing
from dataclasses import replace
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from tracker import Tracker
from tracker.audio import samples, scene
from tracker.bench.harness import serving
from tracker.embedding.statistics import Statistics
from tracker.store import schema
from tracker.store.database import Database
from tracker.store.tokens import Tokens
from tracker.store.voiceprints import voiceprint_row
from tracker.units import RATE

SPEAKERS = 10_000


def filled_store(data, size, engine):
    """The demo's three speakers, and others whose voiceprints are one voice's numbers, scaled."""
    rng = np.random.default_rng(0)
    with Tracker(data, engine=engine, models=os.environ.get("TRACKER_MODELS")) as tracker:
        coral = tracker.enroll("Coral", (samples.line("coral", 0)[: 5 * RATE], RATE))
        with tracker.database.transaction() as db:
            clip = db.execute(schema.samples.select()).mappings().one()
            numbers = db.execute(schema.voiceprints.select()).one().numbers
        original = Statistics.unpacked(np.frombuffer(numbers, "<f4")[:-1])
        tracker.remove(coral.id)
        for name, enrolment in scene.enrolments().items():
            tracker.enroll(name, (enrolment, RATE))
        with tracker.database.change() as db:
            for key in (uuid.uuid4().hex for _ in range(size - 3)):
                sums = original.sums * rng.uniform(0.1, 2, len(original.sums)).astype("f")
                row = voiceprint_row(
                    key, tracker.engine.version, replace(original, sums=sums).packed()
                )
                db.execute(schema.speakers.insert(), {"id": key, "name": key, "folded_name": key})
                db.execute(schema.samples.insert(), {**clip, "id": key, "speaker_id": key})
                db.execute(schema.voiceprints.insert(), row)
    return str(data)


def worst_delay(server, action):
    """Of a live stream's decisions while `action` runs, in seconds; and how long that took."""
    delays, done, sent = [], threading.Event(), []

    def follow():
        talk = np.tile(scene.conversation()[0], 20)
        for event in server.stream(talk, True, lambda _: sent.append(time.monotonic())):
            if event.type == "decision":  # pieces are 0.1 s long
                delays.append(time.monotonic() - sent[-(-round(100 * event.end) // 10) - 1])
            if done.is_set():
                return

    (streaming := threading.Thread(target=follow)).start()
    time.sleep(3)
    began = time.monotonic()
    action()
    took = time.monotonic() - began
    time.sleep(2)
    done.set()
    streaming.join()
    return f"took {took:.1f} s, and the worst delay was {max(delays):.3f} s"


def command(*words):
    return subprocess.Popen([sys.executable, "-m", "tracker", *map(str, words)])


def main(engine, folder):
    data = filled_store(folder / "full", SPEAKERS - 1, engine)
    with serving("--engine", engine, "--data", data) as server, closing(Database(Path(data))) as db:
        slate, later = samples.line("slate", 0), (samples.speech("slate")[-6 * RATE :], RATE)
        added = []
        for name, action in {
            "Nothing": lambda: None,
            "A new token": lambda: Tokens(db).create("wall", "view"),
            "Enrolling": lambda: added.append(server.enroll("Slate", slate)),
            "Adding a clip": lambda: server.api.add_samples(added[0].id, later),
            "Removing": lambda: server.api.remove(added[0].id),
        }.items():
            print(name, worst_delay(server, action), flush=True)
    command("export", archive := folder / "all.zip", "--data", data).wait()

    waits = []

    def importing():
        with command("import", archive, "--data", empty) as process, closing(Database(empty)) as db:
            while process.poll() is None:
                began = time.monotonic()
                Tokens(db).create("wall", "view")
                waits.append(time.monotonic() - began)
                time.sleep(0.5)

    with serving("--engine", engine, "--data", str(empty := folder / "empty")) as server:
        print("Importing", worst_delay(server, importing))
    print(f"Meanwhile, the longest wait to write was {max(waits):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
