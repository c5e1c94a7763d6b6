import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import trustme
import yaml
from calls import STOP, TRACKER, exchange, opened, run
from conftest import CHECKPOINT, ROOT
from prometheus_client.parser import text_string_to_metric_families

from tracker.audio import scene
from tracker.audio.pcm import to_pcm
from tracker.bench.harness import serving
from tracker.cli import EXTRAS
from tracker.store.database import FILE_NAME

DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()


def test_metrics_and_logs_count_everything_and_name_nobody(tmp_path, talk):
    options = "--engine=builtin", "--limit=streams=1", "--log-format=json", "--log-level=info"
    with (tmp_path / "log").open("w") as log, serving(*options, log=log) as server:
        server.enroll("Amber", scene.enrolments()["Amber"])
        events, _ = exchange(server, "name=kitchen", [to_pcm(talk), STOP])
        with opened(server, "stream?mode=file") as link:
            link.recv()
            exchange(server, "", [])
            text = server.http.get(f"{server.page}/metrics").text
    found = {
        (one.name.removeprefix("tracker_"), *one.labels.values()): one.value
        for family in text_string_to_metric_families(text)
        for one in family.samples
    }
    decisions = [event for event in events if event["type"] == "decision"]
    assert found["decisions_total", "named"] == sum(one["accepted"] for one in decisions) > 0
    assert found["decisions_total", "no_speech"] == sum(not one["speech"] for one in decisions)
    assert found["delay_seconds_count",] == len(decisions)
    assert (found["streams", "live"], found["streams", "file"]) == (0, 1)
    assert (found["shed_total", "refused_streams"], found["speakers",]) == (1, 1)

    logged = (tmp_path / "log").read_text()
    lines = [json.loads(line) for line in logged.splitlines()]
    own = [line for line in lines if line.get("stream_id") == events[0]["stream_id"]]
    assert [(line["level"], line.get("ending")) for line in own] == [
        ("info", None),
        ("info", "stop"),
    ]
    assert not re.search("Amber|kitchen", text + logged)
    documented = set(re.findall(r"`(tracker_\w+)", (ROOT / "docs/operations.md").read_text()))
    served = set(re.findall(r"# TYPE (tracker_\w+)", text))
    assert documented == {name for name in served if not name.endswith("_created")}


def doctor(*options):
    done = subprocess.run([*TRACKER, "doctor", *map(str, options)], capture_output=True, text=True)
    rows = [line.split(maxsplit=2) for line in done.stdout.splitlines()]
    return done.returncode, {name: f"{verdict} {detail}" for verdict, name, detail in rows}


def test_the_doctor_passes_a_sound_machine(place, models):
    code, found = doctor(*place.options, "--models", models, "--device", "no such device")
    assert (code, list(found)) == (0, ["microphone", "model", "store", "processor"])
    assert found["model"][:2] == found["store"][:2] == "ok"
    assert re.search("--list-devices|libportaudio2", found["microphone"])


def test_the_doctor_gives_each_fault_its_remedy(tmp_path):
    code, found = doctor("--data", tmp_path, "--models", tmp_path)
    assert (code, found["model"][:4], "downloads" in found["model"]) == (0, "note", True)
    for name in (CHECKPOINT.file, FILE_NAME):
        (tmp_path / name).write_bytes(b"damaged" * 999)
    code, found = doctor("--data", tmp_path, "--models", tmp_path)
    assert code == 1
    assert re.match("FAULT.*Delete it", found["model"])
    assert re.match("FAULT.*not a database.*tracker import", found["store"])


def test_a_missing_extra_is_named(home):
    Path("paho.py").write_text("raise ModuleNotFoundError(name='paho')")
    assert f'pip install "{ROOT}[mqtt]"' in run(
        "serve", "--port", 0, "--mqtt", "mqtt://127.0.0.1:9", fails=True
    )


def test_the_images_health_check_tells_up_from_down(tmp_path):
    def check(server):
        port = os.environ | {"TRACKER_PORT": server.page.rpartition(":")[2]}
        return subprocess.run([sys.executable, ROOT / "docker" / script.name], env=port).returncode

    script = Path(json.loads(re.search(r"^HEALTHCHECK .*CMD (.*)", DOCKERFILE, re.M)[1])[1])
    assert f"COPY docker/{script.name} {script.parent.as_posix()}/" in DOCKERFILE
    certificate = trustme.CA().issue_cert("tracker.example.com")
    certificate.private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "both.pem")
    for tls in ([], [f"--tls-cert={pem}"]):
        with serving("--engine", "builtin", *tls) as server:
            assert check(server) == 0
    assert check(server) == 1


def test_everyday_commands_need_no_extra(home, models, tmp_path, monkeypatch):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert not re.search("scikit|matplotlib|librosa|scipy|torch", str(project["dependencies"]))
    for module in EXTRAS:
        Path(f"{module}.py").write_text(f"raise ModuleNotFoundError(name={module!r})")
    assert "from one person" in run("compare", "amber.wav", "line.wav")
    assert "Nobody" in run("voices")
    assert "streams a core" in run("bench")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))  # so the network is built anew
    assert "lines went to" in run("demo", "--fast", "--engine", "neural", "--models", models)
    assert "[research]" in run("voices", "--measures", fails=True)


@pytest.mark.parametrize("name", ["compose.yaml", "compose.cluster.yaml"])
def test_compose_files_use_real_options_and_the_images_volumes(name):
    services = yaml.safe_load((ROOT / "docker" / name).read_text())["services"]
    (node,) = (service for service in services.values() if "build" in service)
    used = {*node.get("environment", ()), *re.findall(r"(TRACKER_\w+)=", DOCKERFILE)}
    assert used <= set(re.findall(r"TRACKER_\w+", run("serve", "--help")))
    volumes = re.search("^VOLUME (.*)", DOCKERFILE, re.M)[1].split()
    assert {mount.split(":")[1] for mount in node["volumes"]} <= set(volumes)
