"""How Windows and macOS differ, imitated."""

import io
import mimetypes
import os
import subprocess
import sys
import threading
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest
from calls import TRACKER, run
from fastapi import FastAPI

from tracker.audio import microphone, samples
from tracker.audio.decode import decode
from tracker.audio.pcm import to_wav
from tracker.bench.harness import Client
from tracker.server.transports.pages import add_pages
from tracker.store.database import Database


def test_redirected_output_is_utf_8_whatever_the_code_page(home, monkeypatch):
    run("enroll", "Łucja", "amber.wav")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    for words in (["speakers"], ["track", "line.wav", "--format", "vtt"]):
        assert "Łucja".encode() in subprocess.check_output([*TRACKER, *words])


def test_a_pipe_that_claims_to_be_seekable_is_read_to_its_end():
    class WindowsPipe(io.FileIO):
        def seekable(self):
            return True

        def seek(self, *_):
            return 0

        tell = seek

    def write():
        with open(writing, "wb") as pipe:
            pipe.write(to_wav(line))

    (reading, writing), line = os.pipe(), samples.line("amber", 0)
    threading.Thread(target=write, daemon=True).start()
    with WindowsPipe(reading) as pipe:
        assert len(decode(pipe)) == len(line)


def test_scripts_are_served_as_scripts_whatever_the_registry_says():
    mimetypes.add_type("text/plain", ".js")
    add_pages(FastAPI())
    assert mimetypes.guess_type("main.js")[0] == "text/javascript"


def test_a_microphone_under_several_host_apis_is_one(monkeypatch):
    full = "Microphone (Jabra Evolve2 65 Stereo)"
    rows = [(0, "Microphone Array (Realtek)"), (0, full[:31]), (1, full), (2, full), (2, "Line In")]
    found = [
        {"index": at, "hostapi": api, "name": name, "max_input_channels": 2}
        for at, (api, name) in enumerate(rows)
    ]
    windows = SimpleNamespace(query_devices=lambda: found, default=SimpleNamespace(hostapi=0))
    monkeypatch.setitem(sys.modules, "sounddevice", windows)
    assert [device["index"] for device in microphone.devices()] == [0, 1, 4]
    assert [microphone.chosen(name) for name in ("jabra", "3", "Microphone")] == [
        1,
        3,
        "Microphone",
    ]


def test_a_server_behind_a_launcher_is_the_one_measured():
    work = "import time; sum(range(3 * 10**7)); print(time.process_time(), flush=True); input()"
    launcher = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {work!r}])"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen([sys.executable, "-c", launcher], **pipes) as process:
        spent = float(process.stdout.readline())
        measured = Client("127.0.0.1:0", None, process).cpu_seconds()
        process.communicate(b"\n")
    assert measured >= spent - 0.05


@pytest.mark.parametrize("pragma", ["fullfsync", "foreign_keys", "secure_delete"])
def test_every_connection_is_set_up_for_any_system(tmp_path, pragma):
    with closing(Database(tmp_path)) as database, database.transaction() as db:
        assert db.exec_driver_sql(f"PRAGMA {pragma}").scalar() == 1
