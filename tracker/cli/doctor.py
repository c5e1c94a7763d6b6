"""`tracker doctor`."""

import platform
import shutil
from collections.abc import Callable
from contextlib import closing
from typing import Literal

import typer

from tracker import settings
from tracker.cli.options import Device, Models, Place, expanded
from tracker.errors import TrackerError

Finding = tuple[Literal["ok", "note", "FAULT"], str]
LISTEN_BLOCKS = 20
LEAST_FREE = 100 << 20


def _microphone(device: str | None) -> Finding:
    import numpy as np

    from tracker.audio.microphone import Microphone

    try:
        with closing(Microphone(device)) as source:
            samples = np.concatenate([source.read() for _ in range(LISTEN_BLOCKS)])
    except TrackerError as error:
        return "note", f"{error.detail} Files and streams work without one."
    if not samples.std():
        return "note", "It gives only silence. Unmute it, or pick another with --device."
    if np.abs(samples).max() > 0.99:
        return "note", "It is clipping. Lower its gain."
    return "ok", f"It hears sound at {20 * np.log10(samples.std()):.0f} dBFS."


def _model(models: Models) -> Finding:
    from tracker.embedding.manifest import Manifest
    from tracker.engines.loading import PREFERRED, manifest_path
    from tracker.engines.sources import WRONG_HASH, is_intact

    folder = models or settings.models_folder()
    sources = Manifest.load(manifest_path(PREFERRED)).extractors[0].sources
    for source in sources:
        if (path := folder / source.file).exists():
            if is_intact(source, path.read_bytes()):
                return "ok", f"{path} has the right checksum."
            return "FAULT", f"{path} {WRONG_HASH} Delete it, to have it downloaded again."
    remedy = f"`tracker serve` downloads it. Offline, save {sources[0].url} there."
    return (
        "note",
        f"{folder / sources[0].file} is missing, so only the builtin engine can run. {remedy}",
    )


def _store(place: Place) -> Finding:
    from tracker.store.store import Store
    from tracker.store.voiceprints import count_damaged

    try:
        with place.opened() as database:
            listings, cut_off = (store := Store(database)).listings(), store.cut_off_clips()
            clips = (clip for listing in listings.values() for clip in listing.clips)
            damaged = count_damaged(database) + sum(clip.advice() is None for clip in clips)
            database.check()
    except (TrackerError, OSError) as error:
        return "FAULT", (
            f"{error} Check --data or --database, and your rights there. "
            "If it is damaged, move it aside and `tracker import` a backup."
        )
    folder = place.data or settings.data_folder()
    if not place.database and shutil.disk_usage(folder).free < LEAST_FREE:
        return "FAULT", f"The disk under {folder} is nearly full. Free some room."
    if cut_off:
        name, clip = cut_off[0]
        return "FAULT", f"{name}'s clip {clip} is cut off. Remove it, or enrol them again."
    if damaged:
        return "note", (
            f"Damaged voiceprints or advice: {damaged}. They are made again from the stored audio "
            "when their engine next starts."
        )
    return "ok", f"{database.location} is whole and writable. Speakers: {len(listings)}."


def _processor() -> Finding:
    import numpy as np

    from tracker.machine import cores

    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    found = [*extensions.get("baseline", []), *extensions.get("found", [])]
    summary = f"{platform.machine()}, {cores()} cores, with {' '.join(found)}."
    if {"X86_V3", "AVX2", "ASIMD"}.isdisjoint(found):
        return "note", (
            f"{summary} Without AVX2 or NEON the neural engine is slow. In a virtual machine, "
            "pass on the host's CPU type; else use --engine builtin."
        )
    return "ok", f"{summary} `tracker bench` tells how many streams that carries."


@expanded
def doctor(place: Place, device: Device = None, models: Models = None) -> None:
    """Check the microphone, the model, the store and the processor."""
    checks: dict[str, Callable[[], Finding]] = {
        "microphone": lambda: _microphone(device),
        "model": lambda: _model(models),
        "store": lambda: _store(place),
        "processor": _processor,
    }
    verdicts = []
    for name, check in checks.items():
        verdict, detail = check()
        verdicts.append(verdict)
        print(f"{verdict:5}  {name:10}  {detail}", flush=True)
    raise typer.Exit(int("FAULT" in verdicts))
