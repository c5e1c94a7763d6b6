import json
import subprocess
import sys
from dataclasses import asdict
from importlib.util import find_spec

import numpy as np
import pytest
from conftest import missing

from tracker.assets import MODELS
from tracker.audio import samples, simulate
from tracker.audio.pcm import to_wav
from tracker.engines import builtin_engine
from tracker.features.speech import activations
from tracker.lab.corpus import Corpus
from tracker.lab.train_detector import gradients, initial_weights
from tracker.neural.ear import LEVEL
from tracker.neural.embedder import Embedder
from tracker.tracking.calibration import Calibration
from tracker.tracking.checks import Checks
from tracker.units import RATE


def test_back_propagation_matches_finite_differences():
    rng = np.random.default_rng(0)
    weights = [array.astype(float) for array in initial_weights(rng)]
    inputs, targets = rng.normal(size=(2, 20, 400)), rng.integers(2, size=(2, 20))

    def loss():
        logits = activations(weights, inputs)[-1][..., 0]
        return (np.logaddexp(0, logits) - targets * logits).mean()

    for array, slope in zip(weights, gradients(weights, inputs, targets), strict=True):
        nudge, before = 1e-7 * rng.normal(size=array.shape), loss()
        array += nudge
        assert loss() - before == pytest.approx((slope * nudge).sum(), rel=1e-2)


@pytest.fixture
def torch():
    return __import__("torch") if find_spec("torch") else missing("torch, from the `train` extra")


def test_the_exported_network_is_the_trained_one(torch):
    from tracker.lab.train_network import Learner

    torch.manual_seed(0)
    learner, logs = Learner("cpu"), torch.randn(8, 77, 80) + LEVEL
    with torch.no_grad():
        learner.embed(3 * logs)  # so that the batch norms are not the identity
        learner.modules.eval()
        expected = learner.embed(logs)[0]
    np.testing.assert_allclose(
        Embedder(learner.parts())(logs[0].numpy() - LEVEL), expected, atol=1e-4
    )


def test_calibration_gets_its_own_speakers_and_the_second_sessions():
    long, short = np.ones(12 * RATE), np.ones(RATE)
    speakers = {f"{family}{n}": [long] for family in ("", "so") for n in range(10)}
    fitting, calibrating = Corpus(speakers | {"20": [long, long], "21": [short]}, []).split()
    assert sorted([*fitting.speakers, *calibrating.speakers]) == sorted([*speakers, "20", "21"])
    assert "20" in calibrating.speakers
    assert "21" in fitting.speakers
    assert sum(name.startswith("so") for name in calibrating.speakers) == 6


def test_train_builds_models_of_the_shipped_form(torch, tmp_path):
    for index, voice in enumerate(2 * samples.VOICES):
        (folder := tmp_path / "speech" / f"voice{index}").mkdir(parents=True)
        speech = simulate.at_speed(samples.speech(voice)[: 13 * RATE], 0.9 + index / 50)
        (folder / "a.wav").write_bytes(to_wav(speech))
    (tmp_path / "noise").mkdir()
    hum = simulate.noise(10 * RATE, np.random.default_rng(0))
    (tmp_path / "noise" / "hum.wav").write_bytes(to_wav(0.1 * hum / hum.std()))

    parts = [
        f"--only={part}"
        for part in ("detector", "mixtures", "network", "overlap", "builtin", "builtin-enrolment")
    ]
    command = [sys.executable, "-m", "tracker", "train", "speech", "noise", "--effort", "0.003"]
    subprocess.run([*command, *parts, "--credit", "Synthetic."], cwd=tmp_path, check=True)

    out = tmp_path / "models"
    assert {p.name for p in MODELS.iterdir()} - {p.name for p in out.iterdir()} == {
        "neural.json",
        "neural.md",
        "neural-enrolment.json",
        "neural-enrolment.md",
        "long.npz",
        "long.md",
    }
    assert "10 speakers" in (out / "speech.md").read_text()
    assert "Synthetic." in (out / "builtin.md").read_text()
    assert builtin_engine(out).version != builtin_engine().version
    fitted, shipped = (
        Calibration.load(folder / "builtin.json", builtin_engine()) for folder in (out, MODELS)
    )
    for part in ("voice", "environment", "context"):
        assert getattr(fitted, part).shape == getattr(shipped, part).shape
    assert json.loads((out / "builtin.json").read_text())["voice"]["high_energy.key"][0] > 0
    assert Checks.load(out, builtin_engine()).same_speaker.weights["small.cosine"] > 0


def test_a_calibration_is_read_by_name():
    text, engine = (MODELS / "builtin.json").read_text(), builtin_engine()
    reordered = json.loads(text, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    first, second = (Calibration.of(fitted, engine) for fitted in (json.loads(text), reordered))
    np.testing.assert_equal(asdict(first), asdict(second))
