"""What a stream costs on two nodes with PostgreSQL and Valkey, over what it costs on a lone one.

    python scripts/cluster_cost.py neural|builtin

Every node has a watcher of all events. TRACKER_MODELS says where the checkpoint is.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import numpy as np
from calls import opened
from services import Postgres, Valkey, two_nodes

from tracker.audio import scene
from tracker.bench.harness import serving
from tracker.units import RATE

STREAMS, ROUNDS, TRIALS = 24, 3, 20
talk = scene.conversation()[0]
SECONDS = len(talk) / RATE


def cpu(parts):
    return np.array([part.cpu_seconds() for part in parts])


def cost(nodes, services, senders, streams=STREAMS, audio=talk, live=True):
    """CPU seconds of each node and service, and a watcher's events."""

    def send(index):
        time.sleep(index / streams)
        events = list(senders[index % len(senders)].stream(audio, live))
        if any(event.type == "warning" for event in events):
            print("A stream fell behind: the machine is too busy for a fair measure.")

    with ExitStack() as stack, ThreadPoolExecutor(streams) as pool:
        watchers = [stack.enter_context(opened(node, "events")) for node in nodes]
        before, seen = cpu([*nodes, *services]), []
        list(pool.map(send, range(streams)))
        time.sleep(1.5)  # the last turns are written
        spent = cpu([*nodes, *services]) - before
        with suppress(TimeoutError):
            while True:
                seen.append(watchers[-1].recv(0))
    return spent, seen


def mib(node):
    return node.process.memory_info().rss / 2**20


def spread_s(one, other):
    """From an enrolment's answer on one node until the other tells of it."""
    with opened(other, "events") as watcher:
        speaker = one.enroll("Passing", scene.enrolments()["Amber"])
        began = time.monotonic()
        watcher.recv(30)
        waited = time.monotonic() - began
        one.api.remove(speaker.id)
        watcher.recv(30)
    return waited


with Postgres() as postgres, Valkey() as valkey:
    engine = "--engine", sys.argv[1]
    shared = "--database", postgres.new_database(), "--bus", valkey.new_bus()
    with serving(*engine) as lone, two_nodes(*engine, *shared) as pair:
        for node in (lone, pair[0]):
            for name, clip in scene.enrolments().items():
                node.enroll(name, clip)
        for node in (lone, *pair):
            list(node.stream(talk, live=False))
        rest_mib, ratios = mib(lone), []
        for _ in range(ROUNDS):
            (alone,), events = cost([lone], [], [lone])
            together, _ = cost(pair, [postgres, valkey], pair)
            ratios.append(together.sum() / alone)
            ms = 1000 * np.array([alone, together[:2].sum(), *together[2:]]) / (STREAMS * SECONDS)
            print(
                "ms a second: lone {:.1f}; nodes {:.1f}, PostgreSQL {:.2f}, Valkey {:.2f}".format(
                    *ms
                )
            )
        print(f"ratio: {np.median(ratios):.2f}, from {min(ratios):.2f} to {max(ratios):.2f}")
        turns = sum('"turn"' in event for event in events) / (STREAMS * SECONDS)
        print(
            f"a stream: {(mib(lone) - rest_mib) / STREAMS:.1f} MiB over {rest_mib:.0f}, "
            f"{len(events) / (STREAMS * SECONDS):.1f} events and {turns:.2f} turns a second, "
            f"{np.mean(list(map(len, events))):.0f} bytes an event"
        )

        # At full speed, what is done for each event outweighs what is done each second.
        spent, events = cost(pair, [postgres, valkey], pair[:1], 8, np.tile(talk, 12), live=False)
        each = 1e6 * spent / len(events)
        print(f"us an event: {each[1]:.0f} on a node that passes it on, {each[3]:.0f} on Valkey")
        waits = [spread_s(*pair) for _ in range(TRIALS)]
        print(f"an enrolment reaches the other node within {max(waits):.2f} s")
