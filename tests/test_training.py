import json
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnx
import pytest
from calls import run
from conftest import missing

from tracker import TrackerError
from tracker.assets import MODELS
from tracker.audio import samples, simulate
from tracker.audio.pcm import to_wav
from tracker.bench.harness import serving
from tracker.cli.research import Part
from tracker.embedding.network import Network
from tracker.embedding.neural import LEVEL
from tracker.engines.loading import load_engine
from tracker.enrolment.checks import Checks
from tracker.frontend.vad import VoiceActivityDetector, network_input
from tracker.scoring.calibration import Calibration
from tracker.training.corpus import Corpus
from tracker.training.onnx_engine import onnx_manifest
from tracker.units import RATE


@pytest.fixture
def torch():
    return __import__("torch") if find_spec("torch") else missing("torch, from the `train` extra")


def test_the_exported_voice_activity_detector_is_the_trained_one(torch):
    from tracker.training.train_vad import Learner

    torch.manual_seed(0)
    learner, logs = Learner(), np.random.default_rng(0).standard_normal((200, 80), np.float32)
    inputs = torch.as_tensor(network_input(logs))[None]
    with torch.no_grad():
        learner.log_odds(3 * inputs)  # so that the batch norms are not the identity
        learner.modules.eval()
        expected = learner.log_odds(inputs)[0].repeat_interleave(5)
    found = VoiceActivityDetector(learner.model()).window(logs)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_exported_network_is_the_trained_one(torch):
    from tracker.training.train_network import Learner

    torch.manual_seed(0)
    learner, logs = Learner("cpu"), torch.randn(8, 77, 80) + LEVEL
    with torch.no_grad():
        learner.embed(3 * logs)  # so that the batch norms are not the identity
        learner.modules.eval()
        expected = learner.embed(logs)[0]
    np.testing.assert_allclose(
        Network(learner.parts())(logs[0].numpy() - LEVEL), expected, atol=1e-4
    )


def test_calibration_gets_its_own_speakers_and_the_second_sessions():
    long, short = np.ones(12 * RATE), np.ones(RATE)
    speakers = {f"{family}{n}": [long] for family in ("", "so") for n in range(10)}
    fitting, calibrating = Corpus(speakers | {"20": [long, long], "21": [short]}, []).split()
    assert sorted([*fitting.speakers, *calibrating.speakers]) == sorted([*speakers, "20", "21"])
    assert "20" in calibrating.speakers
    assert "21" in fitting.speakers
    assert sum(name.startswith("so") for name in calibrating.speakers) == 6


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """`speech` and `noise`, in the working folder."""
    monkeypatch.chdir(tmp_path)
    for index, voice in enumerate(2 * samples.VOICES):
        (folder := Path("speech", f"voice{index}")).mkdir(parents=True)
        speech = simulate.at_speed(samples.speech(voice)[: 13 * RATE], 0.9 + index / 50)
        (folder / "a.wav").write_bytes(to_wav(speech))
    Path("noise").mkdir()
    Path("rooms").mkdir()
    Path("rooms/hall.wav").write_bytes(
        to_wav(0.3 * simulate.hard_room(np.random.default_rng(0), 1, 0))
    )
    hum = simulate.noise(10 * RATE, np.random.default_rng(0))
    Path("noise/hum.wav").write_bytes(to_wav(0.1 * hum / hum.std()))


def test_train_builds_models_of_the_shipped_form(torch, folders):
    parts = [f"--only={part}" for part in Part if not part.startswith(("neural", "long"))]
    run(
        "train",
        "speech",
        "noise",
        "--effort",
        0.003,
        *parts,
        "--credit=Synthetic.",
        "--rooms=rooms",
    )

    out = Path("models")
    lacking = {path.name for path in MODELS.iterdir()} - {path.name for path in out.iterdir()}
    assert all(name.startswith(("neural", "long")) for name in lacking)
    assert "10 speakers" in (out / "speech.md").read_text()
    assert "1 measured room" in " ".join((out / "speech.md").read_text().split())
    assert "Synthetic." in (out / "builtin.md").read_text()
    (engine, _), (shipped, _) = load_engine(out / "builtin.json"), load_engine("builtin")
    assert engine.version != shipped.version
    assert engine.manifest.calibration["voice"]["high_energy.cosine"]["bias"] > 0
    assert Checks.of(engine).same_speaker.weights["small.cosine"] > 0


def test_a_calibration_is_read_by_name():
    engine, text = load_engine("builtin")[0], (MODELS / "builtin.json").read_text()
    reordered = json.loads(text, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    first, second = Calibration.of(engine), Calibration.of(engine, reordered["calibration"])
    np.testing.assert_equal(asdict(first), asdict(second))


def onnx_model(path, mel_bins=80, pooled=True):
    """Shaped as WeSpeaker's are, with 256 values: the mean of a random, rectified projection."""
    projection = np.random.default_rng(0).normal(size=(mel_bins, 256)).astype("f")
    last = "ReduceMean<axes=[1], keepdims=0>" if pooled else "Identity"
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 13]>
        speaker (float[B, T, {mel_bins}] feats) => (float[{"B" if pooled else "B, T"}, 256] embs) {{
            projected = MatMul(feats, projection)
            rectified = Relu(projected)
            embs = {last}(rectified)
        }}""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(projection, "projection"))
    onnx.save(model, path)


def test_any_onnx_model_becomes_an_engine(folders, lines):
    onnx_model("My model.onnx")
    assert "--engine" in run("calibrate", "My model.onnx", "speech", "--effort", 0.01)
    assert "does not exist yet" in run("calibrate", "My model.onnx", "speech", fails=True)
    with serving("--engine", "My model.json") as server:
        server.api.enroll("Amber", to_wav(samples.line("amber", 0)), force=True)
        scores = {name: server.api.identify((line, RATE)).score for name, line in lines.items()}
        assert (server.engine(), max(scores, key=scores.get)) == ("my_model", "Amber")
        assert any(event.type == "turn" for event in server.stream(lines["Amber"], live=False))
    Path("My model.onnx").write_bytes(b"another")
    with pytest.raises(TrackerError, match="SHA-256"):
        load_engine("My model.json")


@pytest.mark.parametrize("shape", [{"mel_bins": 40}, {"pooled": False}, None], ids=str)
def test_a_model_of_another_kind_is_refused(tmp_path, shape):
    path = tmp_path / "model.onnx"
    onnx_model(path, **shape) if shape else path.write_text("not a model")
    with pytest.raises(TrackerError, match="must be an ONNX model from"):
        onnx_manifest(path, tmp_path / "model.json")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"extractors": []}, "not an engine's manifest"),
        ({"front_end": {"mel_bins": 40}}, "mel_bins"),
        ({"calibration": {}}, "lacks constants"),
        ({"diarizer": {}}, "lacks constants"),
    ],
)
def test_a_manifest_that_is_wrong_is_told_its_fault(tmp_path, change, cause):
    manifest = json.loads((MODELS / "builtin.json").read_text()) | change
    (path := tmp_path / "own.json").write_text(json.dumps(manifest))
    with pytest.raises(TrackerError, match=cause):
        load_engine(path)
