"""Tags each frame: speech or not, and high or low energy."""

from dataclasses import dataclass

import numpy as np

from tracker.frontend.filterbanks import SILENCE, clip_power, log_filterbanks
from tracker.frontend.vad import VoiceActivityDetector
from tracker.units import Flags, Floats

# The paper's threshold. It leaves the scale open; ours is the window's range of log energy.
ENERGY_THRESHOLD = 0.3
PAD_FRAMES = 10
FAINT_SPEECH = -1.5  # log-odds from which a frame is worth listening to


@dataclass(frozen=True, slots=True)
class Frames:
    logs: Floats  # (frames, 80) log filterbanks
    speech: Floats  # (frames,) log-odds
    high: Flags  # (frames,) high energy, mostly the voice; the rest is mostly its surroundings

    @classmethod
    def of(cls, power: Floats, speech: Floats) -> "Frames":
        return cls(log_filterbanks(power), speech, high_energy(power))


def log_energy_scale(energy: Floats) -> Floats:
    """From 0 for the quiet frames to 1 for the loud ones, a few outliers aside."""
    logs = np.log(energy + SILENCE)
    ordered, outliers = np.sort(logs), len(logs) // 50
    quiet, loud = ordered[outliers], ordered[-1 - outliers]
    scaled: Floats = (logs - quiet) / (loud - quiet + 1e-6)
    return scaled


def high_energy(power: Floats) -> Flags:
    return log_energy_scale(power.sum(axis=1)) > ENERGY_THRESHOLD


def near_speech(speech: Floats) -> Flags:
    """Speech with a margin, so that weak sounds at the ends of words are kept."""
    nearby = np.convolve(speech > FAINT_SPEECH, np.ones(2 * PAD_FRAMES + 1, np.float32))
    return nearby[PAD_FRAMES:-PAD_FRAMES] > 0


def tag(power: Floats, vad: VoiceActivityDetector) -> Frames:
    """For a window of at most 2 s."""
    logs = log_filterbanks(power)
    return Frames(logs, vad.window(logs), high_energy(power))


def all_speech(samples: Floats) -> Frames:
    """For a clip whose pauses have been taken out already."""
    power = clip_power(samples)
    return Frames.of(power, np.ones(len(power), np.float32))
