import json
import re
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from calls import run
from conftest import ROOT

from tracker import __version__

pytestmark = pytest.mark.usefixtures("home")
NAME = "[red]Zoë O'Neil :smile:"


def test_enrol_identify_rename_remove():
    assert f"{NAME} is enrolled" in run("enroll", NAME, "amber.wav")
    assert run("identify", "line.wav").startswith(NAME)
    run("enroll", NAME, "line.wav", "--add")
    assert NAME in run("speakers")
    run("speakers", "rename", NAME.upper(), "Amber")
    assert json.loads(run("identify", "line.wav", "--json"))["speaker"] == "Amber"
    assert len(json.loads(run("speakers", "list", "--json"))["samples"]) == 2
    run("speakers", "remove", "Amber")
    assert "Nobody" in run("speakers", "list")


def test_the_version_is_told():
    assert run("--version") == f"tracker {__version__}\n"


def test_a_data_folder_before_the_subcommand_is_not_ignored():
    run("enroll", "Amber", "amber.wav")
    assert "after `remove`" in run("speakers", "--data", "other", "remove", "Amber", fails=True)


def test_track_in_each_format():
    run("enroll", NAME, "amber.wav")
    turns = list(map(json.loads, run("track", "the talk.wav", "--format", "jsonl").splitlines()))
    assert {turn["speaker"] for turn in turns} == {NAME, None}
    assert len(run("track", "the talk.wav").splitlines()) == 1 + len(turns)
    rows = [row.split() for row in run("track", "the talk.wav", "--format", "rttm").splitlines()]
    assert {len(row) for row in rows} == {10}
    assert [float(row[3]) for row in rows] == [turn["start"] for turn in turns]
    assert {row[7].split("-")[0] for row in rows} >= {NAME.replace(" ", "%20"), "<unknown"}
    cues = run("track", "the talk.wav", "--format", "vtt").split("\n\n")
    assert (cues[0], len(cues)) == ("WEBVTT", 1 + len(turns))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["identify", "absent.wav"], "absent.wav"),
        (["track", __file__], "could not be read as audio"),
        (["enroll", "Amber"], "--mic"),
        (["enroll", "Amber", "amber.wav", "--add"], "No speaker 'Amber'"),
        (["serve", "--port", "0", "--false-accepts", "2"], "For 2%"),
    ],
)
def test_mistakes_are_explained(words, cause):
    assert cause in run(*words, fails=True)


def test_the_demo_names_the_right_voices(engine):
    options = [word for name, value in engine.items() for word in (f"--{name}", value)]
    assert "8 of 8 lines" in run("demo", "--fast", *options)
    assert not Path("data").exists()


def test_the_demo_runs_from_a_wheel(tmp_path):
    pip = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)  # the working folder comes first on the module path
    where = [sys.executable, "-c", "from tracker.assets import MODELS; print(MODELS)"]
    assert subprocess.check_output(where, text=True).strip() == str(tmp_path / "tracker" / "models")
    assert "8 of 8 lines" in run("demo", "--fast")
    Path("scipy.py").write_text("raise ModuleNotFoundError(name='scipy')")
    assert 'install "speaker-tracker[research]"' in run("voices", "--measures", fails=True)


@pytest.mark.parametrize(
    ("line", "target"),
    [
        ("serve", "."),
        ("enroll train train.wav", "."),
        ("voices --measures", ".[research]"),
        ("evaluate conversations talks", ".[research]"),
        ("evaluate long voices", ".[research,tokens]"),
        ("serve --mqtt=mqtt://broker --bus valkey://bus", ".[cluster,mqtt]"),
    ],
)
def test_run_py_installs_the_extras_that_a_command_needs(line, target):
    assert runpy.run_path(ROOT / "run.py")["target_for"](line.split()) == target


def test_bench_reports_capacity():
    assert int(re.search(r"(\d+) streams a core", run("bench"))[1]) > 0


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [(["--help"], {"numpy", "pydantic"}), (["track", "line.wav"], {"scipy", "onnx"})],
)
def test_slow_imports_stay_off_the_way(words, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "tracker", *words]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "typer" in imported
    assert not unwanted & set(imported)


def test_the_python_example_in_the_docs_runs():
    (example,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S
    )[:1]
    assert len([line for line in example.splitlines() if line]) < 10
    shutil.copy("the talk.wav", "talk.wav")
    example = example.replace("Tracker()", "Tracker('data', engine='builtin')")
    assert subprocess.check_output([sys.executable, "-c", example], text=True).count("Amber") > 5


def test_a_missing_portaudio_gets_the_install_hint():
    Path("sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    assert "libportaudio2" in run("listen", fails=True)
