"""Times each interface on small and large inputs. Run it on an idle machine.

    python scripts/benchmark.py neural|builtin [--hours 10]

TRACKER_MODELS says where the checkpoint is. The audio is the demo's, repeated.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import psutil
from large_store import filled_store

from tracker import Tracker
from tracker.audio import samples, scene
from tracker.audio.pcm import to_wav
from tracker.bench.capacity import streams_per_core
from tracker.bench.harness import serving
from tracker.units import RATE

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("engine")
parser.add_argument("--hours", type=int, default=0, help="only the soak: one stream this long")
arguments = parser.parse_args()
os.environ["TRACKER_ENGINE"] = arguments.engine
talk, _ = scene.conversation()


def opened(data):
    return Tracker(data, engine=arguments.engine, models=os.environ.get("TRACKER_MODELS"))


def seconds(action, *inputs, repeats=3):
    spans = []
    for _ in range(repeats):
        began = time.perf_counter()
        action(*inputs)
        spans.append(time.perf_counter() - began)
    return np.median(spans)


def command(*words):
    """Seconds, and peak MiB."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "tracker", *words], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    assert process.returncode == 0
    return time.perf_counter() - began, peak / 2**20


def scale(few, many):
    capacities = []
    for data in few, many:
        began = time.perf_counter()
        with serving("--data", data) as client:
            client.engine()
            ready = time.perf_counter() - began
            capacities.append(np.median([streams_per_core(client, talk) for _ in range(3)]))
            by_rest = seconds(client.api.voices)
        print(f"{Path(data).name} speakers: ready in {ready:.2f} s, {capacities[-1]:.0f} a core")
        with opened(data) as tracker:
            times = seconds(tracker.voices), by_rest, command("voices", "--data", data)[0]
        print("  voices by Python {:.3f} s, REST {:.3f} s, command {:.2f} s".format(*times))
    print(f"a stream's cost with many over that with few: {capacities[0] / capacities[1]:.2f}")


def clips(folder, data):
    names = map(str, range(99))
    with opened(data) as tracker, serving("--data", data) as client:
        for length in (5, 300, 3000):
            audio = np.resize(samples.speech("slate"), length * RATE)
            (path := folder / "clip.wav").write_bytes(content := to_wav(audio))
            times = {
                "Python": (
                    seconds(lambda: tracker.enroll(next(names), path)),
                    seconds(tracker.identify, path),
                ),
                "REST": (
                    seconds(lambda audio: client.enroll(next(names), audio), audio),
                    seconds(
                        lambda file: client.http.post("/identify", files={"audio": file}), content
                    ),
                ),
                "command": (
                    command("enroll", next(names), path, "--data", data)[0],
                    command("identify", path, "--data", data)[0],
                ),
            }
            for way, (enrol, identify) in times.items():
                print(f"{length} s by {way}: enrol {enrol:.2f} s, identify {identify:.3f} s")


def tracking(folder, data):
    costs = []
    for minutes in (6, 60):
        (path := folder / "talk.wav").write_bytes(to_wav(np.resize(talk, minutes * 60 * RATE)))
        costs.append(command("track", path, "--data", data))
        print(f"track {minutes} min: {costs[-1][0]:.1f} s, {costs[-1][1]:.0f} MiB")
    print("an hour over 6 min: time {:.1f}, memory {:.2f}".format(*np.divide(costs[1], costs[0])))


class Endless:
    """The conversation over and over, sliced like an array without being held as one."""

    def __len__(self):
        return arguments.hours * 3600 * RATE

    def __getitem__(self, span):
        return talk.take(np.arange(span.start, span.stop), mode="wrap")


def soak(data):
    with serving("--data", data) as client:
        for event in client.stream(Endless(), live=False):
            if event.type == "decision" and event.end % 3600 == 0:
                used = client.process.memory_info().rss / 2**20
                print(f"hour {event.end / 3600:.0f}: {used:.1f} MiB", flush=True)


with tempfile.TemporaryDirectory() as scratch:
    few = filled_store(Path(scratch, "15"), 15, arguments.engine)
    if arguments.hours:
        soak(few)
    else:
        print(f"--help: {seconds(command, '--help'):.2f} s")
        scale(few, filled_store(Path(scratch, "1000"), 1000, arguments.engine))
        tracking(Path(scratch), few)
        clips(Path(scratch), few)
