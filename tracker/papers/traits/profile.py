"""All the measurements of one voice."""

from dataclasses import dataclass

import numpy as np
from scipy import signal

from tracker.errors import TrackerError
from tracker.papers.traits.pitch import jitter_and_shimmer, pitch_track
from tracker.papers.traits.resonances import formants, root_histograms
from tracker.units import FRAME_RATE, FRAME_SAMPLES, RATE, Doubles, Floats

LONGEST = 60 * RATE
FEWEST_VOICED = 10
HIGH_VOICE_HZ, CEILINGS_HZ = 160, (5000, 5500)  # a high voice comes from a shorter tract
SPOKEN_DB = 25  # below the loud frames
FFT_SIZE, TOP_HZ = 512, 4000


def _decibels(power: Doubles) -> Doubles:
    return 10 * np.log10(power + 1e-12)


def _pitch_values(track: Doubles) -> dict[str, float]:
    low, median, high = np.nanquantile(track, [0.05, 0.5, 0.95])
    return {
        "pitch mean": float(np.nanmean(track)),
        "pitch median": median,
        "pitch range": high - low,
        "pitch slope": float(np.nanmean(np.abs(np.diff(track)))) * FRAME_RATE,
    }


def _spectrum_values(hertz: Doubles, power: Doubles) -> dict[str, float]:
    """From (frames, bins) of speech. Slopes are in dB for each kHz."""
    long_term, low = power.mean(axis=0), hertz < 1000
    levels = _decibels(long_term)
    slopes = np.polyfit(hertz / 1000, _decibels(power).T, 1)[0]
    counts, edges = np.histogram(slopes, 30)
    peak = (hertz >= 2400) & (hertz < 3200)
    return {
        "spectrum mean": levels.mean(),
        "spectrum deviation": levels.std(),
        "spectrum range": np.ptp(levels),
        "spectrum slope": float(_decibels(long_term[~low].mean() / long_term[low].mean())),
        "spectrum peak": levels[peak].mean() - levels[~peak & (hertz >= 1700)].mean(),
        "slope mode": edges[counts.argmax() :][:2].mean(),
        "slope median": float(np.median(slopes)),
    }


@dataclass(frozen=True)
class Profile:
    values: dict[str, float]  # in hertz and decibels; jitter and shimmer are shares
    histograms: dict[str, Doubles]

    @classmethod
    def of(cls, name: str, samples: Floats) -> "Profile":
        """From the first minute."""
        samples = samples[:LONGEST]
        track = pitch_track(samples)
        if np.isfinite(np.diff(track)).sum() < FEWEST_VOICED:
            raise TrackerError("no_speech", f"{name} has too little voiced speech to be measured.")
        overlap = FFT_SIZE - FRAME_SAMPLES
        hertz, _, spectra = signal.stft(samples, RATE, nperseg=FFT_SIZE, noverlap=overlap)
        power = (np.abs(spectra[hertz <= TOP_HZ, : len(track)]).T ** 2).astype(float)
        energy = _decibels(power.sum(axis=1))
        spoken = energy > np.quantile(energy, 0.95) - SPOKEN_DB

        values = _pitch_values(track)
        values["jitter"], values["shimmer"] = jitter_and_shimmer(samples, track)
        ceiling_hz = CEILINGS_HZ[int(values["pitch median"] > HIGH_VOICE_HZ)]
        tracks = *formants(samples, track > 0, ceiling_hz).T, energy[spoken]
        for label, own in zip(("F1", "F2", "F3", "energy"), tracks, strict=True):
            values[f"{label} mean"] = float(np.nanmean(own))
            values[f"{label} median"] = float(np.nanmedian(own))
        values |= _spectrum_values(hertz[hertz <= TOP_HZ], power[spoken])
        every, strong = root_histograms(samples, spoken)
        rounded = {label: round(float(value), 4) for label, value in values.items()}
        return cls(rounded, {"LPC roots": every, "strong LPC roots": strong})
