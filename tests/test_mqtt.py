import json
import re
import select
import socket
import threading
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlencode

import numpy as np
import pytest
from calls import STOP, drain, eventually, feed, opened
from conftest import ROOT
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from services import Mosquitto
from websockets.exceptions import ConnectionClosed

from tracker.audio import scene
from tracker.audio.pcm import to_pcm
from tracker.bench.harness import serving
from tracker.units import RATE

AMBER = scene.enrolments()["Amber"][: 7 * RATE]
NAME = "Zoë/#+ {{ 1 }}"


class Home:
    """Follows the broker as Home Assistant's documentation says that it does."""

    def __init__(self):
        self.topics = {}

    def sensors(self):
        topics, found = dict(self.topics), {}
        for topic, payload in topics.items():
            if re.fullmatch(r"homeassistant/sensor/[\w-]+/[\w-]+/config", topic, re.A) and payload:
                config = json.loads(payload)
                up = all(topics.get(one["topic"]) == "online" for one in config["availability"])
                state = json.loads(topics.get(config["state_topic"]) or "{}").get("state")
                found[config["unique_id"]] = config["name"], state if up else "unavailable"
        return sorted(found.values())

    def shows(self, *sensors):
        return eventually(lambda: self.sensors() == sorted(sensors)) or pytest.fail(
            str(self.topics)
        )


@contextmanager
def home_on(broker):
    home, client = Home(), Client(CallbackAPIVersion.VERSION2)
    client.on_message = lambda *args: home.topics.update({args[2].topic: args[2].payload.decode()})
    client.connect("127.0.0.1", broker.port)
    client.subscribe("#")
    client.loop_start()
    home.publish = client.publish
    try:
        yield home
    finally:
        client.disconnect()
        client.loop_stop()


@contextmanager
def talking(link):
    """Amber goes on, so that the stream does not stall."""
    done = threading.Event()

    def talk():
        with suppress(ConnectionClosed):
            while link.send(to_pcm(AMBER)) or not done.wait(0.5):
                pass

    (talker := threading.Thread(target=talk)).start()
    try:
        yield
    finally:
        done.set()
        talker.join()


@pytest.fixture
def broker():
    with Mosquitto() as service:
        yield service


@pytest.fixture
def server(broker):
    with serving("--engine", "builtin", "--mqtt", f"mqtt://127.0.0.1:{broker.port}") as client:
        client.enroll("Amber", AMBER)
        yield client


def test_a_named_stream_is_a_lasting_sensor(broker, server):
    (example,) = re.findall(
        r"mosquitto_sub -t (\S+)", (ROOT / "docs/home-automation.md").read_text()
    )
    with home_on(broker) as home:
        with opened(server, "stream?name=kitchen") as link, opened(server, "stream?mode=file"):
            home.shows(("kitchen", "Nobody"))
            feed(link, AMBER)
            home.shows(("kitchen", "Amber"))
            assert json.loads(home.topics[example])["speaker"] == "Amber"
            feed(link, np.zeros(4 * RATE), 7)
            home.shows(("kitchen", "Nobody"))
            feed(link, AMBER, 11)
        home.shows(("kitchen", "unavailable"))
        server.process.terminate()
        server.process.wait()
    with home_on(broker) as later:
        later.shows(("kitchen", "unavailable"))
        assert eventually(lambda: len(later.topics) == 2)
        assert "Amber" not in str(later.topics)


def test_twins_and_nameless_streams_get_sensors_that_go_with_them(broker, server):
    path = f"stream?{urlencode({'name': NAME})}"
    with (
        home_on(broker) as home,
        opened(server, path) as older,
        opened(server, "stream") as nameless,
    ):
        label = json.loads(nameless.recv())["stream_id"][:6]
        with opened(server, path), talking(older):
            home.shows((NAME, "Amber"), (NAME, "Nobody"), (label, "Nobody"))
        with opened(server, path):
            for link in (older, nameless):
                link.send(STOP)
                drain(link)
            home.shows((NAME, "Nobody"))


def test_restarts_of_the_broker_and_of_home_assistant_and_a_crash(broker, server):
    with opened(server, "stream?name=hall") as link:
        broker.stop()
        assert feed(link, AMBER)[-1]["speaker"] == "Amber"
        broker.start()
        with home_on(broker) as home, talking(link):
            home.shows(("hall", "Amber"))
            home.topics.clear()
            home.publish("homeassistant/status", "online")
            home.shows(("hall", "Amber"))
            server.process.kill()
            home.shows(("hall", "unavailable"))


def test_a_stream_that_stalls_loses_its_name(broker, server):
    with home_on(broker) as home, opened(server, "stream?name=hall") as link:
        with talking(link):
            home.shows(("hall", "Amber"))
        home.shows(("hall", "Nobody"))
        with talking(link):
            home.shows(("hall", "Amber"))


def test_the_next_server_clears_away_what_a_crash_left(broker, server):
    with home_on(broker) as home, ExitStack() as stack:
        for query in ("name=hall", "name=call&transient=true", ""):
            stack.enter_context(talking(stack.enter_context(opened(server, f"stream?{query}"))))
        assert eventually(lambda: [state for _, state in home.sensors()] == ["Amber"] * 3)
        server.process.kill()
        with serving("--engine", "builtin", "--mqtt", f"mqtt://127.0.0.1:{broker.port}"):
            home.shows(("hall", "unavailable"))
    with home_on(broker) as later:
        later.shows(("hall", "unavailable"))
        assert eventually(lambda: len(later.topics) == 2), later.topics
        assert "Amber" not in str(later.topics)


def relay(listener, broker):
    """Passes one connection on to the broker. Gives its two sockets and the thread between them."""
    ends = listener.accept()[0], socket.create_connection(("127.0.0.1", broker.port))

    def copy():
        with suppress(OSError):
            while data := (source := select.select(ends, [], [])[0][0]).recv(1 << 16):
                ends[source is ends[0]].sendall(data)

    (copier := threading.Thread(target=copy, daemon=True)).start()
    return *ends, copier


def test_a_lost_connections_will_does_not_outlast_the_reconnection(broker):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        serving(
            "--engine=builtin", f"--mqtt=mqtt://127.0.0.1:{listener.getsockname()[1]}"
        ) as server,
        home_on(broker) as home,
        opened(server, "stream?name=hall"),
    ):
        near, far, copier = relay(listener, broker)
        home.shows(("hall", "Nobody"))
        near.shutdown(socket.SHUT_RDWR)  # the broker notices nothing
        copier.join()
        relay(listener, broker)
        far.settimeout(30)
        with far, near, suppress(ConnectionResetError):
            while far.recv(1 << 16):  # the broker ends it, and has no will left to send later
                pass
        home.shows(("hall", "Nobody"))
