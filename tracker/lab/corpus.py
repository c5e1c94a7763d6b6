"""Training folders of speech and noise, and the recording conditions simulated from them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from tracker.audio import simulate
from tracker.audio.decode import decode
from tracker.errors import TrackerError
from tracker.units import FRAME_SAMPLES, RATE, Flags, Floats

AUDIO_SUFFIXES = {".wav", ".flac", ".opus", ".ogg", ".mp3", ".m4a", ".aiff", ".webm"}


def recordings(folder: Path) -> list[Floats]:
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in AUDIO_SUFFIXES)
    return [decode(path) for path in files]


def voiced(clean: Floats) -> Flags:
    """Frames of a clean recording that are within 25 dB of its loud ones."""
    frames = clean[: len(clean) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    power = frames.var(axis=1)
    flags: Flags = power > np.percentile(power, 95) * 10**-2.5
    return flags


@dataclass(frozen=True)
class Corpus:
    speakers: dict[str, list[Floats]]
    noises: list[Floats]

    @classmethod
    def read(cls, speech: Path, noise: Path) -> "Corpus":
        """`speech` holds one folder for each speaker."""
        found = {folder.name: recordings(folder) for folder in sorted(speech.iterdir())}
        corpus = cls({name: clips for name, clips in found.items() if clips}, recordings(noise))
        if not corpus.speakers:
            raise TrackerError("no_data", f"{speech} must hold a folder of audio for each speaker.")
        if not corpus.noises:
            raise TrackerError("no_data", f"{noise} holds no audio files.")
        return corpus

    def clips(self) -> list[Floats]:
        return [clip for clips in self.speakers.values() for clip in clips]

    def place(self, rng: Generator) -> Floats:
        """The sound of somewhere: a recorded noise, recoloured, or a generated one."""
        if rng.random() < 0.3:
            return simulate.noise(20 * RATE, rng)
        recorded = simulate.excerpt(self.noises[rng.integers(len(self.noises))], 20 * RATE, rng)
        return simulate.coloured(recorded, rng, 3, rng.uniform(-1, 3))
