"""Kills and a soak. The tests run them briefly, and scripts/stress.py at length."""

import itertools
import random
import socket
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from calls import STOP, begun, deaf, eventually, exchange, opened, running, socket_to
from websockets.exceptions import ConnectionClosed

from tracker import TrackerError
from tracker.audio import samples, scene
from tracker.audio.pcm import to_pcm
from tracker.bench.harness import serving
from tracker.store.database import Database
from tracker.store.store import Store
from tracker.units import RATE

BUSY = 1013

SOAK_OPTIONS = "--limit", "idle_s=3", "--limit", "stall_s=3"


def kill_while_enrolling(data, kills):
    """Gives how many enrolments were acknowledged, and how many kills interrupted a write."""
    rng, clip = random.Random(0), samples.line("coral", 0)[: 4 * RATE]
    names, acknowledged, journal = (
        map(str, itertools.count()),
        set(),
        data / "tracker.sqlite-journal",
    )
    mid_write = 0

    def enrol_until_killed(server):
        try:
            while True:
                acknowledged.add(server.enroll(next(names), clip).id)
        except TrackerError as error:
            return error.code

    for kill in range(kills):
        with serving("--engine", "builtin", "--data", str(data)) as server:
            listed = server.http.get("/speakers").json()["speakers"]
            assert acknowledged <= {speaker["id"] for speaker in listed}
            with ThreadPoolExecutor() as pool:
                enrolling = [pool.submit(enrol_until_killed, server) for _ in range(2)]
                eventually(lambda: acknowledged)  # else a slow machine would have nothing to lose
                time.sleep(rng.uniform(0.05, 0.3))
                while kill % 2 and not journal.exists() and not enrolling[0].done():
                    time.sleep(0.0002)  # chance alone would seldom hit a write
                server.process.kill()
            server.process.wait()
            mid_write += journal.exists()
            assert [job.result() for job in enrolling] == ["unreachable"] * 2
    with closing(Database(data)) as database:
        with database.transaction() as db:
            assert db.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
            count = db.exec_driver_sql("SELECT count(*) FROM speakers").scalar()
        everyone = (store := Store(database)).speakers()
        assert acknowledged <= {speaker.id for speaker in everyone}
        assert [len(store.audio(one.samples[0].id)) for one in everyone] == [len(clip)] * count
    return len(acknowledged), mid_write


class Clients:
    """Each method is one visit by one kind of client."""

    def __init__(self, server):
        self.server, self.talk = server, to_pcm(scene.conversation()[0])

    def _exchange(self, query, messages):
        """A server that has fallen behind rightly refuses new streams, but not for long."""
        for _ in range(60):
            if (answer := exchange(self.server, query, messages))[1] != BUSY:
                break
            time.sleep(0.5)
        return answer

    def well_behaved(self):
        events, code = self._exchange("name=good", [self.talk, STOP])
        assert (events[-1]["type"], code) == ("end", 1000)

    def _vanish_after(self, query, message, unfinished=b""):
        with opened(self.server, f"stream?{query}") as link:
            link.send(message)
            link.recv(), link.recv()
            link.socket.sendall(unfinished)
            link.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            link.socket.shutdown(socket.SHUT_RDWR)

    def reset(self):
        self._vanish_after("", self.talk[:200_001])

    def large_and_gone(self):
        self._vanish_after("mode=file", large := (self.talk * 20)[: 16 << 20])
        frame = b"\x82\xff" + struct.pack(">QI", len(large), 0) + large
        self._vanish_after("mode=file", self.talk[:10_000], unfinished=frame[:-1])

    def garbled(self):
        for query, message in [("", "?"), ("encoding=pcm_f32le", self.talk), ("rate=1", STOP)]:
            assert self._exchange(query, [message])[1] == 1008

    def idle(self):
        with socket_to(self.server), begun(self.server, "/identify", 1000):
            assert self._exchange("", [])[0][-1]["code"] == "idle"

    def not_reading(self):
        with (
            deaf(self.server, "events?frames=true"),
            deaf(self.server, "stream?mode=file&frames=true") as link,
            suppress(ConnectionClosed),
        ):
            link.send(self.talk)
            time.sleep(5)

    def enrolling(self):
        speaker = self.server.enroll(f"{threading.get_ident()}", samples.line("coral", 0))
        assert self.server.http.post("/identify", files={"audio": b"junk"}).status_code == 422
        begun(self.server, "/speakers", 10**6).close()
        self.server.http.get("/turns/export").raise_for_status()
        self.server.http.delete(f"/speakers/{speaker.id}").raise_for_status()

    def churn(self, seconds):
        """Gives the number of visits, and the server's MiB, threads and descriptors after them."""
        end, process = time.monotonic() + seconds, self.server.process

        def repeat(visit):
            for count in itertools.count(1):
                try:
                    visit()
                except ConnectionClosed as closed:
                    if not closed.rcvd or closed.rcvd.code != BUSY:
                        raise
                time.sleep(0.2)
                if time.monotonic() > end:
                    return count

        kinds = self.well_behaved, self.reset, self.garbled, self.idle, self.not_reading
        with ThreadPoolExecutor(14) as pool:
            visits = sum(pool.map(repeat, 2 * [*kinds, self.large_and_gone, self.enrolling]))
        assert eventually(lambda: not running(self.server))
        assert eventually(lambda: len(process.net_connections()) == 1)  # the listener
        return visits, process.memory_info().rss / 2**20, process.num_threads(), process.num_fds()
