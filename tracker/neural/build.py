"""From the checkpoint's weights to all that the engine needs, with the shipped voices' help."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracker.audio import samples, simulate
from tracker.features.bands import centred_bands, clip_power
from tracker.neural.copies import COPIES
from tracker.neural.embedder import Embedder
from tracker.neural.graph import Graph
from tracker.neural.network import Network, Weights, projection
from tracker.neural.quantised import QuantisedGraph, Spread
from tracker.neural.runtime import INPUT, session
from tracker.neural.whitener import Whitener
from tracker.tracking.engine import unit
from tracker.units import RATE, Floats

PROBES = 40
SPEEDS = (0.82, 0.91, 1, 1.1, 1.2)  # each makes another voice of a shipped one
CENTRING, WHITENING = 0.5, 0.4  # full strength of either gives more errors


def _probes() -> Iterator[Floats]:
    """Seconds of the shipped voices, in every kind of condition."""
    rng = np.random.default_rng(0)
    for index in range(PROBES):
        speech = simulate.excerpt(samples.everyone(), 2 * RATE, rng)
        heard = simulate.at_speed(speech, rng.uniform(0.85, 1.2))[:RATE]
        if index % 2:
            heard = simulate.in_room(heard, rng)
        if index % 4 < 3:
            heard = simulate.mixed(heard, simulate.noise(RATE, rng), rng.uniform(0, 30))
        if index % 3 == 0:
            heard = simulate.over_phone(heard, rng)
        yield centred_bands(clip_power(heard))


def _spread(moments: Floats, shape: tuple[int, ...]) -> Spread:
    """From (probes, 3, channels) means, mean squares and peaks."""
    mean, square, peak = (
        moments[:, 0].mean(axis=0),
        moments[:, 1].mean(axis=0),
        moments[:, 2].max(0),
    )
    *_, times, bands = shape
    if bands > 1:  # the head adds tensors to each other, which takes one step for all channels
        reach = np.full_like(peak, peak.max())
    elif times == 1:  # masks, of which each probe shows only one
        reach = np.full_like(peak, 1.5 * peak.max())
    elif (mean >= 0).all():  # after a ReLU, where a channel that the probes barely woke may be loud
        reach = np.maximum(1.2 * peak, 1.5 * np.median(peak))
    else:  # the peak alone varies too much from one set of probes to another
        reach = np.sqrt(10 * peak * np.sqrt(square))
    return Spread(mean, np.maximum(reach, 1e-6))


def _spreads(weights: Weights) -> dict[str, Spread]:
    graph = Graph()
    Network(weights, graph).draw()
    network, axes, seen = session(graph.model(graph.results)), (0, 2, 3), []
    for bands in _probes():
        results = network.run(None, {INPUT: bands[None]})
        seen.append([(x.mean(axes), (x * x).mean(axes), np.abs(x).max(axes)) for x in results])
    return {
        name: _spread(np.array(moments), result.shape)
        for name, result, *moments in zip(graph.results, results, *seen, strict=True)
    }


def network_parts(weights: Weights, quantised: bool = True) -> tuple[bytes, Floats, Floats]:
    """What `Embedder` is made from."""
    graph = QuantisedGraph(_spreads(weights)) if quantised else Graph()
    return graph.model([Network(weights, graph).draw()]), *projection(weights)


def _variants(embed: Embedder, seed: int, who: tuple[str, float]) -> Floats:
    """(2, copies, 192): two excerpts of one voice, as they are and in every condition."""
    rng, speech = np.random.default_rng(seed), simulate.at_speed(samples.speech(who[0]), who[1])
    excerpts = [simulate.excerpt(speech, 2 * RATE, rng) for _ in range(2)]
    heard = [[clean, *(degrade(clean, rng) for degrade in COPIES)] for clean in excerpts]
    return unit(np.array([[embed.of_samples(copy) for copy in copies] for copies in heard]))


def build(weights: Weights) -> dict[str, NDArray[Any]]:
    model, matrix, bias = network_parts(weights)
    listen, voices = (
        partial(_variants, Embedder(model, matrix, bias)),
        product(samples.VOICES, SPEEDS),
    )
    with ThreadPoolExecutor(4) as pool:
        heard = np.array(list(pool.map(listen, count(), voices)))
    whitener = Whitener.of(heard.reshape(len(heard), -1, len(bias)), CENTRING, WHITENING)
    return {
        "model": np.frombuffer(model, np.uint8),
        "projection": matrix,
        "bias": bias,
        "centre": whitener.centre,
        "whitening": whitener.matrix,
        "cohort": unit(heard.sum(axis=1)).reshape(-1, len(bias)),
    }
