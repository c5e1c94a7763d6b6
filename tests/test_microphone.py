import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from calls import TRACKER, opened, run, until
from conftest import missing

from tracker.audio import scene
from tracker.audio.pcm import to_wav
from tracker.bench.harness import serving


@pytest.fixture
def plugged_in(home, tmp_path_factory, monkeypatch):
    """Within it, a PulseAudio of our own plays Amber into the default microphone."""
    if not shutil.which("pulseaudio"):
        missing("PulseAudio, its ALSA plugin and PortAudio")
    folder = tmp_path_factory.mktemp("pulse")
    for name in ("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("PULSE_SERVER", f"unix:{folder}/socket")
    modules = [
        "--load=module-null-sink norewinds=1",
        f"--load=module-native-protocol-unix auth-anonymous=1 socket={folder}/socket",
    ]
    Path("loop.wav").write_bytes(to_wav(np.tile(scene.enrolments()["Amber"], 12)))

    @contextmanager
    def plug():
        with subprocess.Popen(["pulseaudio", "-n", "--exit-idle-time=60", *modules]) as daemon:
            while not (folder / "socket").exists():
                assert daemon.poll() is None
                time.sleep(0.05)
            with subprocess.Popen(["paplay", "--latency-msec=200", "loop.wav"]) as player:
                try:
                    yield
                finally:
                    player.terminate()
                    daemon.terminate()

    return plug


@pytest.fixture
def playing(plugged_in):
    with plugged_in():
        yield


def test_enrol_and_listen_through_a_microphone(playing):
    assert "pulse" in run("listen", "--list-devices")
    assert "--list-devices" in run("listen", "--device", "no such device", fails=True)
    assert "Amber is enrolled" in run(
        "enroll", "Amber", "--mic", "--seconds", 6, "--device", "pulse"
    )

    for options, expected in (
        (["--json"], '"speaker":"Amber"'),
        ([], r"\[#+\.*\] +-\d+ dB.*Amber"),
    ):
        # Without --foreground, timeout would pass on one Ctrl-C as two.
        command = ["timeout", "--foreground", "20", *TRACKER, "listen", *options]
        terminal = os.environ | {"TTY_COMPATIBLE": "1", "TERM": "xterm"}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=terminal, text=True) as listener:
            assert any(re.search(expected, line) for line in listener.stdout)
            listener.send_signal(signal.SIGINT)
            listener.communicate()
        assert listener.returncode == 0


def test_the_servers_microphone_may_be_absent_go_and_come_back(plugged_in):
    with serving("--mic", "pulse") as server, opened(server, "events") as watcher:
        server.enroll("Amber", scene.enrolments()["Amber"])
        for _ in range(2):
            with plugged_in():
                heard = until(watcher, lambda event: event.get("speaker") == "Amber")[-1]
                assert heard["stream_name"] == "Server microphone"
            assert until(watcher, lambda e: e["type"] == "error")[-1]["code"] == "no_microphone"


def test_listen_feeds_a_server_elsewhere_and_the_doctor_hears_it(playing, server):
    token = server.headers["Authorization"].split()[1]
    command = [*TRACKER, "listen", "--server", server.page, "--token", token, "--name", "porch"]
    with opened(server, "events") as watcher, subprocess.Popen(command) as listener:
        try:
            heard = until(watcher, lambda event: event.get("speaker") == "Amber")[-1]
        finally:
            listener.send_signal(signal.SIGINT)
    assert (heard["stream_name"], listener.returncode) == ("porch", 0)
    assert re.search(r"ok +microphone.*dBFS", run("doctor"))
