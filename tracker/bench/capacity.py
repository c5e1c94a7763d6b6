"""How many streams this machine carries, alone and beside sherpa-onnx."""

import importlib.util
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tracker.audio import scene
from tracker.bench.harness import Client, engine_options, serving
from tracker.machine import cores
from tracker.units import RATE, Floats

STREAMS = 8
HEADROOM = 0.5  # the share of the machine that live streams can use and still be prompt


def streams_per_core(client: Client, samples: Floats) -> float:
    """Seconds of audio for each second of the server's CPU time, socket to event."""
    before = client.cpu_seconds()
    with ThreadPoolExecutor(STREAMS) as pool:
        list(pool.map(list, (client.stream(samples, live=False) for _ in range(STREAMS))))
    return STREAMS * len(samples) / RATE / (client.cpu_seconds() - before)


def report(engine: str, models: Path, model_url: str) -> Iterator[str]:
    samples, _ = scene.conversation()
    with serving(*engine_options(engine, models, model_url)) as client:
        for name, clip in scene.enrolments().items():
            client.enroll(name, clip)
        ours = streams_per_core(client, samples)
        yield f"The {client.engine()} engine: {ours:.0f} streams a core, on a steady conversation."
    yield f"On {cores()} cores, plan for {HEADROOM * ours * cores():.0f} live streams."

    if not importlib.util.find_spec("sherpa_onnx"):
        yield "Install sherpa-onnx to see it measured alongside."
        return
    from tracker.bench.peer import sliding_sherpa

    follow, began = sliding_sherpa(models, model_url), time.process_time()
    follow(samples)
    theirs = len(samples) / RATE / (time.process_time() - began)
    yield (
        f"sherpa-onnx, embedding the last 2 s at every hop: {theirs:.1f} streams a core. "
        f"The ratio is {ours / theirs:.1f}."
    )
