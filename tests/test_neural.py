import io
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from conftest import missing

from tracker import TrackerError
from tracker.audio import scene, simulate
from tracker.audio.decode import decode
from tracker.features.tagger import all_speech
from tracker.neural import checkpoint
from tracker.neural.build import network_parts
from tracker.neural.ear import centred
from tracker.neural.embedder import Embedder
from tracker.neural.runtime import session
from tracker.tracking.ear import unit
from tracker.units import RATE


@pytest.fixture(scope="module")
def networks(models):
    weights = checkpoint.read_weights(checkpoint.fetch(models, ""))
    return [Embedder(network_parts(weights, quantised)) for quantised in (False, True)]


def assert_close(networks, clips):
    """Not on every clip: on a rare one the float network's own output swells tenfold."""
    inputs = [centred(all_speech(clip), 0) for clip in clips]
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
def test_float_matches_the_peers_export(networks, lines, frames):
    folder = os.environ.get("ACCEPTANCE_MODELS", Path.home() / ".cache/tracker-acceptance")
    if not (peer := Path(folder, "peer.onnx")).exists():
        missing("peer.onnx, which ../shared/acceptance/setup makes")
    bands = centred(all_speech(lines["Amber"][: 160 * frames]), 0)
    expected = session(peer.read_bytes()).run(None, {"x": bands[None]})[0][0]
    np.testing.assert_allclose(networks[0](bands), expected, atol=2e-3)


def test_a_wrong_file_in_the_folder_is_refused(tmp_path):
    (tmp_path / checkpoint.FILE_NAME).write_bytes(b"something else")
    with pytest.raises(TrackerError, match="SHA-256"):
        checkpoint.fetch(tmp_path, "")


def test_the_unpickler_builds_nothing_but_tensors():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(print))
    with pytest.raises(KeyError, match="print"):
        checkpoint.read_weights(content.getvalue())
