"""Generated sounds that are easily taken for speech: tunes, cries, coughs, clatter and engines."""

import numpy as np
from numpy.random import Generator

from tracker.audio import simulate
from tracker.units import RATE, Doubles, Floats

LENGTH = 8 * RATE


def _harmonics(pitch_hz: Doubles, rng: Generator) -> Doubles:
    """A tone that follows `pitch_hz`, with random overtones below the Nyquist frequency."""
    orders = np.arange(1, max(2, min(40, int(RATE / 2 / pitch_hz.max()))))
    strengths = orders ** -rng.uniform(0.3, 2) * np.exp(rng.normal(0, 0.7, len(orders)))
    cycle = np.fft.irfft(np.r_[0, strengths * np.exp(7j * rng.random(len(orders)))], 4096)
    tone: Doubles = cycle[(np.cumsum(pitch_hz) * (4096 / RATE)).astype(int) % 4096] / cycle.std()
    return tone


def _envelope(length: int, attack_s: float, decay_s: float) -> Doubles:
    times = np.arange(length) / RATE
    edges = np.minimum(times / attack_s, times[::-1] / 0.03)
    return np.minimum(edges, 1) * np.exp(-times / decay_s)


def _scattered(events: list[Doubles], gaps_s: Doubles) -> Doubles:
    track = np.zeros(LENGTH)
    for event, start in zip(events, np.cumsum(gaps_s * RATE).astype(int), strict=True):
        track[start : start + len(event)] += event[: max(0, LENGTH - start)]
    return track


def clatter(rng: Generator) -> Doubles:
    decay_s, gap_s = 10 ** rng.uniform(-2.3, -0.6), 10 ** rng.uniform(-0.9, 0.1)
    bursts = [
        simulate.coloured(rng.standard_normal(8192, np.float32), rng, 8, rng.uniform(-1, 5))
        * _envelope(8192, decay_s * rng.uniform(0.01, 0.5), decay_s)
        for _ in range(rng.integers(1, 5))
    ]
    events = [bursts[rng.integers(len(bursts))] * rng.uniform(0.3, 1) for _ in range(60)]
    return _scattered([e / e.std() for e in events], gap_s * rng.uniform(0.6, 1.4, 60))


def tune(rng: Generator) -> Doubles:
    beat_s, track = rng.uniform(0.12, 0.5), np.zeros(LENGTH)
    for _ in range(rng.integers(1, 5)):
        root_hz, timbre = 50 * 2 ** rng.uniform(0, 3.3), rng.integers(1 << 30)
        attack_s, decay_s = 10 ** rng.uniform(-2.5, -1.2), 10 ** rng.uniform(-1, 0.5)
        beats, vibrato = beat_s * rng.choice([1, 1, 2, 3], 40), rng.choice([0, 0, 0.01])
        notes = []
        for length in (beats * RATE * rng.uniform(0.7, 1.5)).astype(int):
            pitch = root_hz * 2 ** (rng.integers(14) / 12)
            waver = 1 + vibrato * simulate.wander(length, 12, rng)
            tone = _harmonics(pitch * waver, np.random.default_rng(timbre))
            notes.append(tone * _envelope(length, attack_s, decay_s))
        track += rng.uniform(0.3, 1) * _scattered(notes, np.roll(beats, 1))
    music: Doubles = track + rng.choice([0, 0.3]) * clatter(rng)
    return music


def _mouthed(sound: Doubles, rng: Generator) -> Doubles:
    """Drifts between two colours, and swells and fades, as what comes from a throat does."""
    one, other = (simulate.coloured(sound.astype(np.float32), rng, 7) for _ in range(2))
    drift = 0.5 + 0.5 * np.tanh(simulate.wander(len(sound), rng.uniform(1, 6), rng))
    swell = np.exp(rng.uniform(0, 0.6) * simulate.wander(len(sound), rng.uniform(3, 15), rng))
    throaty: Doubles = swell * (drift * one / one.std() + (1 - drift) * other / other.std())
    return throaty


def coughs(rng: Generator) -> Doubles:
    """Coughs, sneezes and gasps: bursts of breath, some with a rough voice in them."""
    lengths_s, bursts = rng.uniform(0.12, 0.6, 16), []
    for length in (lengths_s * RATE).astype(int):
        fall = np.linspace(1, rng.uniform(0.5, 1.1), length)
        jitter = np.exp(0.1 * simulate.wander(length, 300, rng))
        voice = _harmonics(rng.uniform(200, 600) * fall * jitter, rng)
        hiss = rng.standard_normal(int(length), np.float32)
        breath = simulate.coloured(hiss, rng, 3, rng.uniform(0, 3))
        burst = _mouthed(breath / breath.std() + rng.uniform(0, 1.5) * voice, rng)
        bursts.append(burst * _envelope(length, rng.uniform(0.005, 0.08), rng.uniform(0.06, 0.4)))
    return _scattered(bursts, np.roll(lengths_s, 1) + rng.exponential(0.6, 16))


def cries(rng: Generator) -> Doubles:
    """Barks, crows and wails: higher than talk, and without its changing vowels."""
    pitch_hz, typical_s = 300 * 2 ** rng.uniform(0, 1.8), 10 ** rng.uniform(-0.9, 0.2)
    lengths_s, roughness = typical_s * rng.uniform(0.5, 1.5, 20), rng.uniform(0, 0.12)
    calls = []
    for length in (lengths_s * RATE).astype(int):
        arch = rng.uniform(0, 0.5) * (np.sin(np.linspace(0.3, 3, length)) - 0.7)
        glide = 0.06 * simulate.wander(length, 7, rng)
        jitter = roughness * simulate.wander(length, 400, rng)
        tone = _harmonics(pitch_hz * np.exp(arch + glide + jitter), rng)
        tone += roughness * rng.normal(0, 3, length)
        shape = _envelope(length, rng.uniform(0.01, 0.1), rng.uniform(0.5, 3) * typical_s)
        calls.append(_mouthed(tone, rng) * shape)
    return _scattered(calls, np.roll(lengths_s, 1) + rng.exponential(0.4, 20))


def calls(talk: Floats, rng: Generator) -> Doubles:
    """A few of somebody's syllables, raised in pitch and repeated, as an animal or a baby would."""
    high = simulate.at_speed(simulate.excerpt(talk, 6 * RATE, rng), rng.uniform(1.9, 3.5))
    peaks = np.argsort(high[: RATE // 10 * 12].reshape(12, -1).var(axis=1))[-rng.integers(1, 4) :]
    typical_s, events = 10 ** rng.uniform(-0.9, 0.1), []
    for _ in range(24):
        grain = high[rng.choice(peaks) * RATE // 10 :][: RATE // 10]
        length = int(RATE * typical_s * rng.uniform(0.6, 1.4))
        # Its spectrum with random phases lasts for any time. Played unevenly, it glides.
        spectrum = np.abs(np.fft.rfft(grain * np.hanning(len(grain)), 4 * RATE)) ** 1.5
        held = np.fft.irfft(spectrum * np.exp(7j * rng.random(len(spectrum))))
        arch = rng.uniform(-0.1, 0.4) * np.sin(np.linspace(0, 3, length))
        places = np.cumsum(np.exp(arch + 0.04 * simulate.wander(length, 8, rng)))
        call = np.interp(places, np.arange(len(held)), held) / (held.std() + 1e-30)
        events.append(call * _envelope(length, rng.uniform(0.005, 0.08), 2 * typical_s))
    return _scattered(events, typical_s + rng.exponential(0.35, 24))


def engine(rng: Generator) -> Doubles:
    pitch_hz = rng.uniform(15, 250) * np.exp(rng.uniform(0, 0.1) * simulate.wander(LENGTH, 1, rng))
    rumble = simulate.noise(LENGTH, rng)
    blades = 1 + rng.uniform(0, 0.9) * np.sin(np.arange(LENGTH) * rng.uniform(25, 180) / RATE)
    sound: Doubles = rng.uniform(0, 1) * _harmonics(pitch_hz, rng) + blades * rumble / rumble.std()
    return sound


def distractor(rng: Generator) -> Floats:
    sound = (clatter, tune, cries, cries, coughs, engine)[rng.integers(6)](rng).astype(np.float32)
    sound = simulate.coloured(sound, rng, 6)
    return simulate.in_room(sound, rng) if rng.random() < 0.6 else sound
