import re
import shutil
import sqlite3
import stat
import subprocess
import zipfile
from contextlib import closing

import httpx
import psutil
import pytest
from calls import STOP, TRACKER, eventually, exchange, problem, run
from conftest import CHECKPOINT, ROOT, missing
from stress import kill_while_enrolling

from tracker import Tracker
from tracker.audio import samples, scene
from tracker.audio.pcm import to_pcm, to_wav
from tracker.bench.harness import serving
from tracker.store import schema
from tracker.store.database import FILE_NAME
from tracker.units import RATE

CORAL = samples.line("coral", 0)


def on(data, *options):
    return serving("--engine", "builtin", "--data", str(data), *options)


def query(data, statement):
    with closing(sqlite3.connect(data / FILE_NAME)) as db, db:
        return db.execute(statement).fetchall()


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_an_acknowledged_enrolment_survives_kills(tmp_path):
    assert min(kill_while_enrolling(tmp_path, 8)) > 0


def test_a_full_disk_gives_an_error_and_a_whole_store(tmp_path, talk):
    with on(tmp_path) as server:
        amber = server.enroll("Amber", scene.enrolments()["Amber"])
        room = (tmp_path / FILE_NAME).stat().st_size + 20_000
        server.process.rlimit(psutil.RLIMIT_FSIZE, (room, -1))
        for audio in (CORAL, talk):  # the longer one fails already as a temporary file
            answer = server.http.post(
                "/speakers", data={"name": "X"}, files={"audio": to_wav(audio)}
            )
            assert problem(answer) == (503, "store_failed")
        assert server.http.get("/speakers").json()["speakers"] == [amber.model_dump()]
        assert "Amber" in {getattr(e, "speaker", None) for e in server.stream(talk, live=False)}
        server.process.rlimit(psutil.RLIMIT_FSIZE, (0, -1))
        exchange(server, "", [to_pcm(talk), STOP])  # its turns cannot be written yet
        assert [server.http.get(path).status_code for path in ("/turns", "/turns/export")] == [
            200
        ] * 2
        server.process.rlimit(psutil.RLIMIT_FSIZE, (-1, -1))
        assert server.api.turns().turns
        server.enroll("X", CORAL)
    assert query(tmp_path, "PRAGMA integrity_check") == [("ok",)]


def test_a_deleted_speakers_bytes_are_in_no_file(tmp_path):
    def traces_left():
        content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
        return [trace in content for trace in traces]

    with on(tmp_path) as server:
        speaker = server.enroll("Vermilion", CORAL)
        [(audio, numbers)] = query(tmp_path, "SELECT audio, numbers FROM samples, voiceprints")
        for name, clip in scene.enrolments().items():
            server.enroll(name, clip)
        exchange(server, "", [to_pcm(CORAL), STOP])
        assert server.http.get("/turns", params={"speaker": speaker.id}).json()["turns"]
        traces = [
            b"Vermilion",
            b"vermilion",
            speaker.id.encode(),
            audio[50_000:][:32],
            numbers[:32],
        ]
        assert all(traces_left())
        server.http.delete(f"/speakers/{speaker.id}")
        assert not any(traces_left())


@pytest.mark.parametrize("action", ["remove", "rename"])
def test_a_name_in_a_pages_unused_space_is_erased_too(tmp_path, action):
    """SQLite leaves such copies now and then, when it rearranges a page."""
    with Tracker(tmp_path, engine="builtin") as tracker:
        speaker, other = (tracker.enroll(name, (CORAL, RATE)) for name in ("Vermilion", "Other"))
        [(size,)], content = (
            query(tmp_path, "PRAGMA page_size"),
            bytearray((tmp_path / FILE_NAME).read_bytes()),
        )
        for (page,) in query(
            tmp_path, "SELECT rootpage FROM sqlite_master WHERE tbl_name = 'speakers'"
        ):
            content[page * size - size // 2 : page * size - size // 2 + 9] = b"vermilion"
        (tmp_path / FILE_NAME).write_bytes(content)
    with Tracker(tmp_path, engine="builtin") as tracker:
        tracker.remove(speaker.id) if action == "remove" else tracker.rename(speaker.id, "Red")
        assert b"vermilion" not in (tmp_path / FILE_NAME).read_bytes().lower()
        assert tracker.speaker(other.id) == other
        tracker.remove(other.id)
    assert len(query(tmp_path, "SELECT id FROM samples")) == (action == "rename")


def test_only_the_owner_can_read_the_store(tmp_path):
    with on(data := tmp_path / "data") as server:
        server.enroll("Coral", CORAL)
        assert [mode(path) for path in (data, *data.iterdir())] == [0o700, 0o600]


@pytest.mark.parametrize("version", range(1, schema.VERSION + 1))
def test_a_store_of_each_version_is_taken_up(tmp_path, version):
    shutil.copyfile(ROOT / f"tests/stores/{version}.sqlite", tmp_path / FILE_NAME)
    assert query(tmp_path, "SELECT schema_version FROM state") == [(version,)]
    with on(tmp_path) as server:
        assert eventually(lambda: server.http.get("/health").json()["preparing"] == 0)
        exchange(server, "", [to_pcm(CORAL), STOP])
        assert "Zoë O'Neil" in {
            turn["speaker"] for turn in server.http.get("/turns").json()["turns"]
        }
    assert query(tmp_path, "SELECT schema_version FROM state") == [(schema.VERSION,)]
    assert mode(tmp_path / FILE_NAME) == 0o600


def test_a_newer_store_is_refused_untouched(tmp_path):
    shutil.copyfile(ROOT / "tests/stores/1.sqlite", path := tmp_path / FILE_NAME)
    query(tmp_path, f"UPDATE state SET schema_version = {schema.VERSION + 1}")
    before = path.read_bytes()
    assert "newer version" in run("serve", "--port", 0, "--data", tmp_path, fails=True)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_a_checkpoint_is_not_unpickled_before_its_checksum_holds(tmp_path):
    with zipfile.ZipFile(tmp_path / CHECKPOINT.file, "w") as archive:
        archive.writestr("archive/data.pkl", b"unpickling this would fail in another way")
    options = "--engine", "neural", "--models", tmp_path, "--data", tmp_path, "--port", 0
    assert "SHA-256" in run("serve", *options, fails=True)


def test_nothing_phones_home(models, tmp_path):
    if not shutil.which("strace"):
        missing("strace")
    calls = tmp_path / "calls"
    strace = ["strace", "-f", "--seccomp-bpf", "-o", calls, "-e", "trace=connect,sendto,bind"]
    options = ["--engine", "neural", "--models", models, "--data", tmp_path, "--port", "0"]
    with psutil.Popen([*strace, *TRACKER, "serve", *options], stdout=subprocess.PIPE) as tracer:
        try:
            page = tracer.stdout.readline().split()[-1].decode()
            with httpx.Client(base_url=page, trust_env=False, timeout=60) as client:
                clip = {"audio": to_wav(CORAL)}
                client.post("/v1/speakers", data={"name": "X"}, files=clip).raise_for_status()
                client.get("/docs").raise_for_status()
        finally:
            tracer.children()[0].terminate()
    assert re.findall(r"(\w+)\(\d+, .*AF_INET", calls.read_text()) == ["bind"]
