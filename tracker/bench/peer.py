"""sherpa-onnx on the same checkpoint, as a yardstick for speed."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import sherpa_onnx

from tracker.embedding.campplus.architecture import Architecture, Weights, projection
from tracker.embedding.campplus.checkpoint import read_weights
from tracker.embedding.graph import Graph
from tracker.embedding.manifest import Manifest
from tracker.engines.loading import PREFERRED, manifest_path
from tracker.engines.sources import Sources
from tracker.units import FRAME_SAMPLES, HOP_SAMPLES, RATE, WINDOW_FRAMES, Floats

METADATA = {
    "framework": "3d-speaker",
    "language": "Chinese-English",
    "sample_rate": str(RATE),
    "output_dim": "192",
    "normalize_samples": "1",
    "feature_normalize_type": "global-mean",
}


class PooledGraph(Graph):
    """Goes all the way to the embedding, as sherpa-onnx expects."""

    def embedding(self, weights: Weights) -> str:
        frames = Architecture(weights, self).draw()
        spread = self._node("Sub", [frames, self._node("ReduceMean", [frames], axes=[1])])
        variance = self._node(
            "ReduceMean", [self._node("Mul", [spread, spread])], axes=[1, 2], keepdims=0
        )
        mean = self._node("ReduceMean", [frames], axes=[1, 2], keepdims=0)
        both = self._node("Concat", [mean, self._node("Sqrt", [variance])], axis=1)
        return self._node("Gemm", [both, *projection(weights)])


def sliding_sherpa(models: Path, model_url: str) -> Callable[[Floats], Floats]:
    """Gives a function from samples to the embedding of each hop's window."""
    sources = Manifest.load(path := manifest_path(PREFERRED)).extractors[0].sources
    source, content = Sources(path.parent, models, model_url).fetch(sources)
    if source.loader == "campplus_checkpoint":
        content = (graph := PooledGraph()).model([graph.embedding(read_weights(content))])
    model = onnx.load_from_string(content)
    onnx.helper.set_model_props(model, METADATA)
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, path := Path(folder, "campplus.onnx"))
        config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=str(path), num_threads=1)
        extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)

    def embed(window: Floats) -> list[float]:
        stream = extractor.create_stream()
        stream.accept_waveform(RATE, window)
        stream.input_finished()
        return list(extractor.compute(stream))

    def follow(samples: Floats) -> Floats:
        length, ends = WINDOW_FRAMES * FRAME_SAMPLES, range(HOP_SAMPLES, len(samples), HOP_SAMPLES)
        return np.array([embed(samples[max(0, end - length) : end]) for end in ends], np.float32)

    return follow
