import io
import pickle
import zipfile

import numpy as np
import pytest
from conftest import CHECKPOINT

from tracker import TrackerError
from tracker.audio import samples, scene, simulate
from tracker.audio.decode import decode
from tracker.embedding.campplus import checkpoint
from tracker.embedding.campplus.build import network_parts
from tracker.embedding.extractor import unit
from tracker.embedding.network import Network
from tracker.embedding.neural import mean_normalised
from tracker.engines.sources import Sources
from tracker.frontend.tagger import all_speech
from tracker.runtime import session
from tracker.units import RATE


@pytest.fixture(scope="module")
def networks(models):
    weights = checkpoint.read_weights((models / CHECKPOINT.file).read_bytes())
    return [Network(network_parts(weights, speech)) for speech in (None, samples.everyone())]


def assert_close(networks, clips):
    """Not on every clip: on a rare one the float network's own output swells tenfold."""
    inputs = [mean_normalised(all_speech(clip), 0) for clip in clips]
    exact, quantised = (unit(np.array([embed(bands) for bands in inputs])) for embed in networks)
    low, middle = np.quantile((exact * quantised).sum(axis=1), [0.1, 0.5])
    assert middle > 0.98
    assert low > 0.93


def test_int8_stays_close_to_float(networks, talk):
    starts = [int((line.start + 0.2) * RATE) for line in scene.conversation()[1]]
    assert_close(networks, [talk[at:][:length] for at in starts for length in (12_000, 32_000)])


def test_int8_stays_close_on_real_voices(networks, corpus):
    rng, files = np.random.default_rng(0), sorted(corpus.glob("background/*/a.opus"))[::20]
    clean = [decode(file)[RATE : 3 * RATE] for file in files]
    assert_close(networks, clean + [simulate.over_phone(clip, rng) for clip in clean])


@pytest.mark.parametrize("frames", [37, 100, 200])
def test_float_matches_the_peers_export(networks, lines, peer_onnx, frames):
    bands = mean_normalised(all_speech(lines["Amber"][: 160 * frames]), 0)
    expected = session(peer_onnx.read_bytes()).run(None, {"x": bands[None]})[0][0]
    np.testing.assert_allclose(networks[0](bands), expected, atol=2e-3)


def test_a_wrong_file_in_the_folder_is_refused(tmp_path):
    (tmp_path / CHECKPOINT.file).write_bytes(b"something else")
    with pytest.raises(TrackerError, match="SHA-256"):
        Sources(tmp_path, tmp_path).fetch([CHECKPOINT])


def test_the_unpickler_builds_nothing_but_tensors():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(print))
    with pytest.raises(KeyError, match="print"):
        checkpoint.read_weights(content.getvalue())
