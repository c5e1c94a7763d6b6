"""From the checkpoint's weights to a float or an 8-bit network."""

from collections.abc import Iterator

import numpy as np

from tracker.audio import simulate
from tracker.embedding.campplus.architecture import Architecture, Weights, projection
from tracker.embedding.campplus.quantised import QuantisedGraph, Spread
from tracker.embedding.graph import Graph
from tracker.embedding.network import NetworkParts
from tracker.embedding.neural import mean_normalised
from tracker.frontend.tagger import all_speech
from tracker.runtime import INPUT, session
from tracker.units import RATE, Floats

PROBES = 40


def _probes(speech: Floats) -> Iterator[Floats]:
    """Inputs of a second each, in every kind of condition."""
    rng = np.random.default_rng(0)
    for index in range(PROBES):
        excerpt = simulate.excerpt(speech, 2 * RATE, rng)
        probe = simulate.at_speed(excerpt, rng.uniform(0.85, 1.2))[:RATE]
        if index % 2:
            probe = simulate.in_room(probe, rng)
        if index % 4 < 3:
            probe = simulate.mixed(probe, simulate.noise(RATE, rng), rng.uniform(0, 30))
        if index % 3 == 0:
            probe = simulate.over_phone(probe, rng)
        yield mean_normalised(all_speech(probe), 0)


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


def _spreads(weights: Weights, speech: Floats) -> dict[str, Spread]:
    graph = Graph()
    Architecture(weights, graph).draw()
    network, axes, seen = session(graph.model(graph.results)), (0, 2, 3), []
    for probe in _probes(speech):
        results = network.run(None, {INPUT: probe[None]})
        seen.append([(x.mean(axes), (x * x).mean(axes), np.abs(x).max(axes)) for x in results])
    return {
        name: _spread(np.array(moments), result.shape)
        for name, result, *moments in zip(graph.results, results, *seen, strict=True)
    }


def network_parts(weights: Weights, speech: Floats | None = None) -> NetworkParts:
    """In 8 bits, with ranges that fit the activations on `speech`. Without any, in float."""
    graph = Graph() if speech is None else QuantisedGraph(_spreads(weights, speech))
    return NetworkParts(graph.model([Architecture(weights, graph).draw()]), *projection(weights))
