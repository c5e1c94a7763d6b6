"""Generated noise, rooms and phone lines, to hear a voice as it would sound elsewhere."""

import numpy as np
import soxr
from numpy.random import Generator

from tracker.units import RATE, Doubles, Floats


def _filtered(samples: Floats, response: Doubles) -> Floats:
    """`response` has the shape of a real FFT, whose size the samples are padded to."""
    size = 2 * (len(response) - 1)
    spectrum = np.fft.rfft(samples, size) * response
    return np.fft.irfft(spectrum)[: len(samples)].astype(np.float32)


def _frequencies(length: int) -> Doubles:
    """The bins of a quick FFT size that holds `length` samples."""
    return np.fft.rfftfreq(-(-length // 4096) * 4096, 1 / RATE).astype(float)


def wander(length: int, per_second: float, rng: Generator) -> Doubles:
    """A curve through standard normal points."""
    points = rng.normal(size=int(length / RATE * per_second) + 2)
    curve: Doubles = np.interp(
        np.arange(length) * (per_second / RATE), np.arange(len(points)), points
    )
    return curve


def coloured(samples: Floats, rng: Generator, spread_db: float, tilt_db: float = 0) -> Floats:
    """Through a random equaliser, which falls by `tilt_db` an octave."""
    octaves = np.log2(np.maximum(_frequencies(len(samples)), 62.5) / 62.5)
    gain_db = np.interp(octaves, np.linspace(0, 7, 11), rng.normal(0, spread_db, 11))
    return _filtered(samples, 10 ** ((gain_db - tilt_db * octaves) / 20))


def noise(length: int, rng: Generator) -> Floats:
    """Anything from hiss to the rumble of a vehicle, steady or gusty."""
    steady = coloured(rng.standard_normal(length, np.float32), rng, 4, rng.uniform(0, 7))
    gusts = np.exp(rng.uniform(0, 0.3) * wander(length, rng.uniform(1, 12), rng))
    return (steady * gusts).astype(np.float32)


def excerpt(samples: Floats, length: int, rng: Generator) -> Floats:
    """From a random place, wrapping round."""
    return samples.take(rng.integers(len(samples)) + np.arange(length), mode="wrap")


def babble(speech: Floats, length: int, rng: Generator) -> Floats:
    talkers = [excerpt(speech, length, rng) for _ in range(rng.integers(6, 16))]
    return coloured(np.sum(talkers, axis=0), rng, 3, rng.uniform(0, 2))


def mixed(speech: Floats, background: Floats, snr_db: float) -> Floats:
    gain = speech.std() / (background.std() + 1e-12) * 10 ** (-snr_db / 20)
    noisy: Floats = (speech + gain * background).astype(np.float32)
    return noisy


def convolved(samples: Floats, response: Floats | Doubles) -> Floats:
    """As long as before, and about as loud."""
    size = 2 * (len(_frequencies(len(samples) + len(response))) - 1)
    return _filtered(samples, np.fft.rfft(response / np.linalg.norm(response), size).astype("D"))


def in_room(samples: Floats, rng: Generator, direct_db: float | None = None) -> Floats:
    """An ordinary room. `direct_db` is the direct sound over all its echoes."""
    decay_s = rng.uniform(0.2, 0.8)
    times = np.arange(int(decay_s * RATE)) / RATE
    tail = coloured(rng.standard_normal(len(times), np.float32), rng, 3, rng.uniform(0, 2))
    response = tail * 10 ** (-3 * times / decay_s) * (times > 0.002)
    echoes_db = rng.uniform(-12, 2) if direct_db is None else -direct_db
    response *= 10 ** (echoes_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return convolved(samples, response)


def hard_room(rng: Generator, decay_s: float, direct_db: float) -> Doubles:
    """An impulse response with strong early reflections, whose treble dies away first."""
    times = np.arange(int(decay_s * RATE)) / RATE
    bass = coloured(rng.standard_normal(len(times), np.float32), rng, 2, 2)
    treble = rng.standard_normal(len(times))
    decay = 10 ** (-3 * times / decay_s)
    echoes = bass / bass.std() * decay + treble * decay ** rng.uniform(1.2, 2.5)
    early = rng.integers(RATE // 500, RATE // 40, 8)
    echoes[early] += rng.normal(0, 0.2 * np.linalg.norm(echoes), len(early))
    response: Doubles = echoes * (times > 0.002) * 10 ** (-direct_db / 20) / np.linalg.norm(echoes)
    response[0] = 1
    return response


def at_speed(samples: Floats, speed: float) -> Floats:
    played: Floats = soxr.resample(samples, RATE * speed, RATE, "MQ")
    return played


def narrowed(samples: Floats) -> Floats:
    """As if it had been sampled at 8 kHz."""
    there_and_back: Floats = soxr.resample(soxr.resample(samples, RATE, 8000), 8000, RATE)
    return there_and_back[: len(samples)]


def over_phone(samples: Floats, rng: Generator) -> Floats:
    """A telephone's pass band, and the noise of 8-bit companding, which follows the signal."""
    hertz = _frequencies(len(samples)) + 1
    low, high = rng.uniform(200, 350), rng.uniform(3300, 3700)
    line = _filtered(samples, 1 / np.sqrt(1 + (low / hertz) ** 8 + (hertz / high) ** 24))
    error = 0.015 * (np.abs(line) + 0.1 * line.std()) * rng.standard_normal(len(line), np.float32)
    return narrowed(line + error)
