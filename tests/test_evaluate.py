import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

from tracker import TrackerError
from tracker.audio import samples, simulate
from tracker.audio.pcm import to_wav
from tracker.papers.experiments.dataset import read_sexes
from tracker.units import RATE

NOISES = "in $the_ car$"  # a plot must not take it for a formula


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("evaluate"), np.random.default_rng(0)
    sounds = {f"{NOISES}/{n}": 0.001 * simulate.noise(10 * RATE, rng) for n in range(2)}
    for voice in samples.VOICES:
        sounds[f"speakers/{voice}/a"] = speech = samples.speech(voice)
        sounds[f"long/{voice}/a"] = simulate.mixed(
            np.resize(speech, 45 * RATE), simulate.noise(45 * RATE, rng), 30
        )
        sounds[f"speakers/{voice}/b"] = speech[-7 * RATE :]
        sounds[f"others/{voice}/a"] = simulate.at_speed(speech, 1.2)
    for name, sound in sounds.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / f"{name}.wav").write_bytes(to_wav(sound))
    (root / "speakers" / "amber" / "._a.wav").write_bytes(b"what macOS leaves on a memory stick")
    return root


def evaluate(folders, *arguments):
    command = [sys.executable, "-m", "tracker", "evaluate", *arguments, "--effort", "0.01"]
    return subprocess.run(command, cwd=folders, capture_output=True, text=True)


def results(folders, experiment, *arguments):
    done = evaluate(folders, experiment, *arguments)
    assert done.returncode == 0, done.stderr
    found = json.loads((folders / "results" / f"{experiment}.json").read_text())
    assert all(f"| {system} |" in done.stdout for system in found["systems"])
    plots = list((folders / "results").glob(f"{experiment}-*.png"))
    assert min(imread(plot).std() for plot in plots) > 0
    return found


def test_an_engine_on_ones_own_voices(folders):
    found = results(folders, "engines", "speakers", "--noise", NOISES, "--engine", "builtin")
    assert list(found["systems"]["builtin"]) == ["clean", NOISES, "moved", "shared"]
    assert found["systems"]["builtin"]["clean"]["eer"]["value"] < 10


def test_the_environment_experiment(folders):
    found = results(folders, "environment", "speakers", "--noise", NOISES, "--background", "others")
    assert found["systems"]["Best GMM system"]["clean"]["eer"]["value"] < 25
    sweep = found["sweeps"]["Split at log 0.3"][NOISES]
    assert sweep["best"] == min(sweep["by_weight"])
    assert found["verification_eer"]["spectrum"][NOISES] < 25
    assert np.argmin(found["divergences"][NOISES], axis=1).tolist() == [0, 1]


def test_the_acoustic_experiment(folders):
    found = results(folders, "acoustic", "speakers", "--background", "others")
    assert found["systems"]["SVM, no NAP"]["clean"]["eer"]["value"] < 25


def test_the_selective_experiment(folders):
    for lengths in results(folders, "selective", "long")["systems"].values():
        assert lengths["2 s"]["error"]["value"] <= min(10, lengths["0.25 s"]["error"]["value"])


def test_the_confusable_experiment(folders):
    twins = folders / "twins"
    shutil.copytree(folders / "speakers", twins)
    shutil.copytree(twins / "amber", twins / "amber's twin")
    found = results(folders, "confusable", "twins", "--engine", "builtin")
    assert found["pairs"] == 15
    for measure in ("voiceprints", "KL divergence of GMMs", "F1-F3 means", "LPC roots"):
        groups = {name: own["false_alarms"] for name, own in found["systems"][measure].items()}
        changes = {name: own["min_dcf_change"] for name, own in found["systems"][measure].items()}
        assert groups["least alike 5%"]["value"] == 0
        assert changes["most alike 5%"]["value"] > changes["least alike 5%"]["value"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["confusable", "long", "--engine", "builtin"], "two recordings each"),
        (["acoustic", "speakers"], "--background"),
        (["selective", "speakers"], "43 s of speech"),
        (["selective", NOISES], "a folder of audio for each speaker"),
        (["selective", "long", "--noise", NOISES, "--noise", NOISES], "names must differ"),
    ],
)
def test_what_is_lacking_is_named(folders, arguments, cause):
    done = evaluate(folders, *arguments)
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "text",
    [
        "speaker\tsex\nZoë O'Neil\tF\n7\tM\n",
        '\ufeff"Zoë O\'Neil","female"\r\n\r\n7; m',
        "M,7,note\r f ,Zoe\u0308 O'Neil,",
    ],
)
def test_sexes_as_people_save_them(tmp_path, text):
    (tmp_path / "sexes").write_bytes(text.encode())
    assert read_sexes(tmp_path / "sexes", ["7", "Zoë O'Neil"]) == {"Zoë O'Neil": "F", "7": "M"}
    with pytest.raises(TrackerError, match="no sex for '8'"):
        read_sexes(tmp_path / "sexes", ["7", "8"])


@pytest.mark.parametrize("heading", [",speaker,sex", "#;speaker;sex", "index,speaker,sex"])
@pytest.mark.parametrize("rows", ["0,1,F 1,2,M 2,3,F 3,4,M", "1,4,M 2,3,F 3,2,M 4,1,F"])
def test_row_numbers_are_not_taken_for_folders(tmp_path, heading, rows):
    (path := tmp_path / "sexes").write_text("\n".join([heading, *rows.split()]))
    assert read_sexes(path, "1234") == dict(zip("1234", "FMFM", strict=True))


@pytest.mark.parametrize("rows", ["1,2,F 2,1,M", "1,F 2,M 1,M"])
def test_sexes_that_can_be_read_two_ways_are_refused(tmp_path, rows):
    (path := tmp_path / "sexes").write_text("\n".join(rows.split()))
    with pytest.raises(TrackerError, match="both F and M"):
        read_sexes(path, "12")
