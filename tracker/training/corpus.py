"""Training folders of speech and noise, and the recording conditions simulated from them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from zlib import crc32

import numpy as np
from numpy.random import Generator

from tracker.audio import simulate
from tracker.audio.decode import decode
from tracker.errors import TrackerError
from tracker.units import FRAME_SAMPLES, RATE, Doubles, Flags, Floats

AUDIO_SUFFIXES = {".wav", ".flac", ".opus", ".ogg", ".mp3", ".m4a", ".aiff", ".webm"}
SHORTEST_S = 11  # of audio from a speaker to calibrate on: 5 to enrol, and the rest to test
MOST_KEPT_BACK = 64  # from one family


def family_of(name: str) -> str:
    """The letters before the number in a name such as `so1234`: a shared accent and microphone."""
    match = re.fullmatch(r"(\D*)\d+", name)
    return match[1] if match else ""


def audio_files(folder: Path) -> list[Path]:
    """Hidden files, such as those that macOS leaves beside each one, are passed over."""
    files = sorted(folder.rglob("[!.]*"))
    return [path for path in files if path.suffix.lower() in AUDIO_SUFFIXES]


def recordings(folder: Path) -> list[Floats]:
    return [decode(path) for path in audio_files(folder)]


def speakers_in(folder: Path) -> dict[str, list[Floats]]:
    found = {own.name: recordings(own) for own in sorted(folder.iterdir())}
    if not any(found.values()):
        raise TrackerError("no_data", f"{folder} must hold a folder of audio for each speaker.")
    return {name: clips for name, clips in found.items() if clips}


def sounds_in(folder: Path) -> list[Floats]:
    if sounds := recordings(folder):
        return sounds
    raise TrackerError("no_data", f"{folder} holds no audio files.")


def voiced(clean: Floats) -> Flags:
    """Frames of a clean recording that are within 25 dB of its loud ones."""
    frames = clean[: len(clean) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    power = frames.var(axis=1)
    flags: Flags = power > np.percentile(power, 95) * 10**-2.5
    return flags


def without_pauses(clean: Floats) -> Floats:
    """Each is cut to a fifth of a second."""
    kept = np.convolve(voiced(clean), np.ones(21))[10:-10] > 0
    return clean[: len(kept) * FRAME_SAMPLES][kept.repeat(FRAME_SAMPLES)]


@dataclass(frozen=True)
class Corpus:
    speakers: dict[str, list[Floats]]
    noises: list[Floats]
    rooms: list[Floats] = field(default_factory=list)  # measured impulse responses

    @classmethod
    def read(cls, speech: Sequence[Path], noise: Path | None, rooms: Path | None) -> "Corpus":
        speakers: dict[str, list[Floats]] = {}
        for folder in speech:
            own = speakers_in(folder)
            if both := sorted(own.keys() & speakers.keys()):
                raise TrackerError("no_data", f"{folder} has {both[0]}, as another folder does.")
            speakers |= own
        responses = [one[np.abs(one).argmax() :] for one in sounds_in(rooms)] if rooms else []
        return cls(speakers, sounds_in(noise) if noise else [], responses)

    def room(self, rng: Generator) -> Floats | Doubles:
        """An impulse response, measured or generated, from a booth's to a hall's."""
        if self.rooms and rng.random() < 0.5:
            return self.rooms[rng.integers(len(self.rooms))]
        return simulate.hard_room(rng, 0.25 * 8 ** rng.random(), rng.uniform(-12, 6))

    def clips(self) -> list[Floats]:
        return [clip for clips in self.speakers.values() for clip in clips]

    def place(self, rng: Generator) -> Floats:
        """The sound of somewhere: a recorded noise, recoloured, or a generated one."""
        if rng.random() < 0.3 or not self.noises:
            return simulate.noise(20 * RATE, rng)
        recorded = simulate.excerpt(self.noises[rng.integers(len(self.noises))], 20 * RATE, rng)
        return simulate.coloured(recorded, rng, 3, rng.uniform(-1, 3))

    def hard_noise(self, rng: Generator) -> Floats:
        """As often as a place, a hiss or a crowd, which hide far more of a voice at one SNR."""
        kind = rng.random()
        if kind < 0.5:
            return simulate.coloured(self.place(rng), rng, 0, rng.uniform(-2, 0))
        if kind < 0.75:
            hiss = rng.standard_normal(20 * RATE, np.float32)
            return simulate.coloured(hiss, rng, 3, rng.uniform(-1, 3))
        clips = self.clips()
        talkers = [clips[at] for at in rng.integers(len(clips), size=8)]
        talk = np.concatenate([clip[: 10 * RATE] / clip.std() for clip in talkers])
        crowd = simulate.babble(talk, 20 * RATE, rng)
        return simulate.in_room(crowd, rng) if rng.random() < 0.5 else crowd

    def split(self) -> tuple["Corpus", "Corpus"]:
        """Speakers to fit models to, and others to calibrate on, since models flatter the first.

        Those with two sessions teach calibration the most, so it takes them first.
        """
        kept_back: list[str] = []
        for family in {family_of(name) for name in self.speakers}:
            own = [name for name in self.speakers if family_of(name) == family]
            able = [name for name in own if max(map(len, self.speakers[name])) > SHORTEST_S * RATE]
            able.sort(key=lambda name: (len(self.speakers[name]) < 2, crc32(name.encode())))
            kept_back += able[: min(MOST_KEPT_BACK, round(0.6 * len(own)))]
        return self._only(self.speakers.keys() - kept_back), self._only(set(kept_back))

    def _only(self, names: set[str]) -> "Corpus":
        return replace(self, speakers={name: self.speakers[name] for name in sorted(names)})
