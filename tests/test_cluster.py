import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from calls import STOP, drain, eventually, exchange, feed, metric, opened, run, until
from conftest import ROOT
from services import Nginx, Postgres, Valkey, two_nodes

from tracker import TrackerError
from tracker.audio import samples, scene
from tracker.audio.pcm import to_pcm
from tracker.client import Client
from tracker.units import RATE

AMBER = scene.enrolments()["Amber"][: 7 * RATE]


@pytest.fixture(scope="module")
def postgres():
    """Of this file's own, as they are restarted."""
    with Postgres() as service:
        yield service


@pytest.fixture(scope="module")
def valkey():
    with Valkey() as service:
        yield service


@pytest.fixture
def pair(postgres, valkey):
    shared = "--database", postgres.new_database(), "--bus", valkey.new_bus()
    with two_nodes("--engine", "builtin", *shared) as nodes:
        assert eventually(lambda: all(metric(node, "bus_up") for node in nodes))
        yield nodes


@contextmanager
def watching(node, valkey, query):
    """A node subscribes to the others' events only once it has a watcher."""
    with opened(node, f"events?{query}") as watcher:
        assert eventually(lambda: valkey.channels("*:events"))
        yield watcher


class Segment:
    """Says the same again and again on one stream."""

    def __init__(self, link):
        self.link, self._sent_s = link, 0

    def names(self):
        events = feed(self.link, AMBER, self._sent_s)
        self._sent_s += 7
        assert sum(event["type"] == "decision" for event in events) == 28
        assert not any("detail" in event for event in events)
        return {event.get("speaker") for event in events if event["type"] == "decision"} - {None}


def test_a_change_on_one_node_reaches_the_others_streams_and_watchers(pair):
    one, other = pair
    with opened(other, "events?stream=none") as watcher, opened(other, "stream?mode=file") as link:
        talker, amber = Segment(link), one.enroll("Amber", AMBER)
        assert json.loads(watcher.recv(30))["speaker"] == amber.model_dump()
        assert talker.names() == {"Amber"}
        one.api.remove(amber.id)
        assert json.loads(watcher.recv(30))["change"] == "removed"
        assert talker.names() == set()


def test_any_node_shows_every_stream_and_names_its_strangers(pair, valkey):
    one, other = pair
    with watching(other, valkey, "frames=true") as watcher, opened(one, "stream?name=李") as link:
        talker, events = Segment(link), []
        assert talker.names() == set()
        (stream,) = other.api.streams()
        assert [stream] == one.api.streams()
        with pytest.raises(TrackerError, match="no voice called"):
            other.api.name_stranger(stream.stream_id, "Unknown 9", "Amber")
        with pytest.raises(TrackerError, match="No such stream"):
            other.api.name_stranger("none", "Unknown 1", "Amber")
        other.api.name_stranger(stream.stream_id, "Unknown 1", "Amber")
        time.sleep(1.5)  # a wish for frames goes round with the next heartbeat
        assert talker.names() == {"Amber"}
        link.send(STOP)
        events = until(watcher, lambda event: event["type"] == "end")
    kinds = [event["type"] for event in events if event.get("stream_name") == "李"]
    assert (kinds[0], kinds.count("decision"), "frames" in kinds) == ("ready", 56, True)


def test_killing_a_node_loses_no_enrolment_and_disturbs_no_stream_on_the_other(pair, valkey):
    doomed, survivor = pair
    acknowledged = [doomed.enroll("Amber", AMBER).id]

    def enrol_until_killed():
        with suppress(TrackerError):
            while True:
                acknowledged.append(
                    doomed.enroll(str(len(acknowledged)), samples.line("coral", 0)).id
                )

    with (
        watching(survivor, valkey, "stream=doomed") as watcher,
        opened(survivor, "stream?mode=file") as link,
        opened(doomed, "stream?name=doomed") as other,
        ThreadPoolExecutor() as pool,
    ):
        talker = Segment(link)
        feed(other, AMBER)
        until(watcher, lambda event: event["type"] == "decision")
        pool.submit(enrol_until_killed)
        assert eventually(lambda: len(acknowledged) > 3 and talker.names() == {"Amber"})
        doomed.process.kill()
        assert talker.names() == {"Amber"}
        assert until(watcher, lambda event: event["type"] == "error")[-1]["code"] == "node_lost"
        assert len(survivor.api.streams()) == 1
    assert set(acknowledged) <= {speaker.id for speaker in survivor.api.speakers()}


def test_streams_go_on_while_postgresql_restarts_and_then_catch_up(pair, postgres):
    one, other = pair
    amber = other.enroll("Amber", AMBER)
    with opened(other, "stream?mode=file") as link:
        talker = Segment(link)
        postgres.stop()
        try:
            assert eventually(lambda: metric(other, "store_up") == 0)
            assert talker.names() == {"Amber"}
            events, _ = exchange(other, "name=meanwhile", [to_pcm(AMBER), STOP])
            with pytest.raises(TrackerError, match="The database") as refusal:
                one.enroll("Late", AMBER)
            assert (refusal.value.code, "secret" in refusal.value.detail) == ("store_failed", False)
            other.process.suspend()  # so that it is sure to miss the change
        finally:
            postgres.start()
        try:
            one.api.rename(amber.id, "Ochre")
        finally:
            other.process.resume()
        assert eventually(lambda: talker.names() == {"Ochre"})
    turns = [(event["start"], event["end"]) for event in events if event["type"] == "turn"]
    kept = eventually(lambda: one.api.turns(stream="meanwhile").turns)
    assert [(turn.start, turn.end) for turn in reversed(kept)] == turns != []


def test_streams_go_on_while_valkey_restarts_and_watchers_are_told_of_the_gap(pair, valkey):
    one, other = pair
    with opened(one, "events") as watcher, opened(other, "stream?mode=file") as link:
        talker = Segment(link)
        valkey.stop()
        try:
            one.enroll("Amber", AMBER)
            assert eventually(lambda: talker.names() == {"Amber"})
            assert (one.api.streams(), len(other.api.streams())) == ([], 1)
            with pytest.raises(TrackerError, match="cannot be reached"):
                one.api.name_stranger(other.api.streams()[0].stream_id, "Unknown 1", "X")
        finally:
            valkey.start()
        until(watcher, lambda event: event.get("code") == "events_dropped")
        assert eventually(one.api.streams)
        talker.names()
        link.send(STOP)
        drain(link)
        assert "Amber" in {e.get("speaker") for e in until(watcher, lambda e: e["type"] == "end")}


def test_the_compose_files_proxy_spreads_calls_and_outlives_a_node(pair, talk):
    site = (ROOT / "docker/proxy.conf").read_text()
    ours = "".join(f"server {node.page.removeprefix('http://')};" for node in pair)
    with (
        Nginx(site.replace("server node:8000;", ours)) as proxy,
        Client(f"127.0.0.1:{proxy.port}", "shared") as client,
    ):
        client.enroll("Amber", (scene.enrolments()["Amber"], RATE))
        assert eventually(lambda: all(metric(node, "speakers") for node in pair))
        same_site = {"Origin": f"http://127.0.0.1:{proxy.port}"}
        assert client.http.get("/speakers", headers=same_site).status_code == 200
        for _ in range(4):
            assert "Amber" in {getattr(e, "speaker", None) for e in client.stream([talk])}
        assert all(metric(node, 'decisions_total{outcome="named"}') for node in pair)
        pair[0].process.kill()
        pair[0].process.wait()
        assert [client.identify((AMBER, RATE)).speaker for _ in range(2)] == ["Amber"] * 2


@pytest.mark.parametrize("option", ["--database", "--bus", "--mqtt"])
def test_a_wrong_address_is_explained_without_its_password(tmp_path, option):
    serve = "serve", "--engine", "builtin", "--port", 0, "--data", tmp_path
    complaint = run(*serve, option, "ftp://me:secret@127.0.0.1:9", fails=True)
    assert (f"{option} takes" in complaint, "secret" in complaint) == (True, False)
