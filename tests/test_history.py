import csv
import html
import io
import re
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote, urlencode

import pytest
from calls import STOP, eventually, exchange, feed, opened, problem
from hypothesis import given
from hypothesis import strategies as st

from tracker.audio import scene
from tracker.audio.pcm import to_pcm
from tracker.messages import PastTurn, TurnFilter
from tracker.server.streams.clock import WallClock
from tracker.store.history import EPOCH, History
from tracker.transcripts import formats

NAMES = ["<img src=x onerror=alert(1)>", "=1+1", "Zoë O'Neil", "李雷", 'a,"b" --> c%20;']


def turns_of(events):
    return [event for event in events if event["type"] == "turn"]


def past(name=None, age=timedelta(0), stream_id="0" * 32):
    times = {"id": 1, "start": 1.5, "end": 3700.25, "started_at": datetime.now(UTC) - age}
    return PastTurn(**times, speaker=name, speaker_id=None, stream_id=stream_id, stream_name=name)


@pytest.fixture(scope="module")
def server(nodes):
    return nodes


def history(server, **query):
    server.http.get("/turns")  # each node writes what it is holding when it is asked
    return server.http.get("/turns", params=query).raise_for_status().json()


@pytest.fixture(scope="module")
def hall(server, talk):
    """The events of a live stream. One in file mode and one unlisted have run too."""
    for query in ("name=file&mode=file", "name=unlisted&listed=false", "name=hall"):
        events, _ = exchange(server, query, [to_pcm(talk), STOP])
    return events


def test_only_live_listed_turns_are_kept_with_their_times(server, hall):
    kept = history(server)["turns"][::-1]
    assert [{key: turn[key] for key in turns_of(hall)[0]} for turn in kept] == turns_of(hall)
    assert {(turn["stream_id"], turn["stream_name"]) for turn in kept} == {
        (hall[0]["stream_id"], "hall")
    }
    age = datetime.now(UTC) - datetime.fromisoformat(kept[0]["started_at"])
    assert timedelta(0) < age < timedelta(minutes=2)


def test_filters_and_pages(server, hall):
    everything, paged, page = history(server, stream="hall")["turns"], [], {"next": None}
    while page["next"] or not paged:
        cursor = {"cursor": page["next"]} if paged else {}
        page = history(server, stream=hall[0]["stream_id"], limit=3, **cursor)
        paged += page["turns"]
    assert paged == everything
    assert len(everything) > 6

    def found(**query):
        return history(server, stream="hall", **query)["turns"]

    assert found(since=everything[2]["started_at"]) == everything[:3]
    assert found(until=everything[2]["started_at"]) == everything[3:]
    for speaker_id in {turn["speaker_id"] for turn in everything}:
        own = [turn for turn in everything if turn["speaker_id"] == speaker_id]
        assert found(speaker=speaker_id or "unknown") == own
    assert history(server, stream="elsewhere")["turns"] == []


@pytest.mark.parametrize("query", ["limit=0", "cursor=x", "since=today", "speakers=a"])
def test_a_bad_query_is_refused(server, query):
    assert problem(server.http.get(f"/turns?{query}")) == (422, "bad_parameter")


@pytest.mark.parametrize(
    ("form", "pattern"), [("csv", ",hall,"), ("rttm", "hall-"), ("vtt", "-->")]
)
def test_exports_hold_every_turn(server, hall, form, pattern):
    history(server)
    answer = server.http.get("/turns/export", params={"format": form, "stream": "hall"})
    assert answer.text.count(pattern) == len(turns_of(hall))
    assert answer.headers["content-disposition"] == f'attachment; filename="turns.{form}"'


@given(st.sampled_from(NAMES) | st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1))
def test_names_stay_text_in_every_export(name):
    written = {form: "".join(write([past(name)])) for form, write in formats.WRITERS.items()}

    (row,) = csv.DictReader(io.StringIO(written["csv"].removeprefix("\ufeff")))
    assert row["speaker"] == row["stream_name"] == ("'" * (name[0] in "=+-@") + name)

    fields = written["rttm"].split()
    assert (len(fields), unquote(fields[7]), fields[3:5]) == (10, name, ["1.50", "3698.75"])

    cue = r"WEBVTT\n\n00:00:01.500 --> 01:01:40.250\n<v ([^<>]+)>([^<>]+)\n"
    assert set(map(html.unescape, re.fullmatch(cue, written["vtt"]).groups())) == {name}


def test_turns_follow_a_rename_and_go_with_their_speaker(place, talk):
    with place.nodes() as server:
        amber = server.enroll("Amber", scene.enrolments()["Amber"])
        with opened(server, f"stream?{urlencode({'name': NAMES[0]})}") as link:
            feed(link, talk)  # and vanishes: its last turn is kept all the same
        assert eventually(lambda: history(server)["turns"][0]["end"] > len(talk) / 16000 - 2.5)
        server.http.patch(f"/speakers/{amber.id}", json={"name": "Ochre"})
        assert {turn["speaker"] for turn in history(server)["turns"]} == {"Ochre", None}
        strangers = history(server, speaker="unknown")

        exchange(server, "", [to_pcm(talk[:80_000]), STOP])  # a turn that is still to be written
        server.http.delete(f"/speakers/{amber.id}")
        assert history(server, stream=NAMES[0]) == strangers
        assert {turn["speaker_id"] for turn in history(server)["turns"]} == {None}


@pytest.mark.parametrize(("options", "left"), [([], 2), (["--history-days", "0"], 0)])
def test_old_turns_are_forgotten(place, lines, options, left):
    with place.opened() as database:
        History(database).add([past(age=timedelta(days=days)) for days in (31, 29, 1)])
    with place.nodes(*options) as server:
        assert eventually(lambda: len(history(server)["turns"]) == left)
        exchange(server, "", [to_pcm(lines["Amber"]), STOP])
    with place.opened() as database:  # what was waiting is written at the end
        assert (len(list(History(database).all(TurnFilter()))) > left) == bool(left)


def test_a_senders_pause_moves_only_later_audio():
    clock = WallClock()
    for received_s, now in [(1, 1001), (2, 1002.3), (3, 1063), (4, 1064)]:
        clock.note(received_s, now)
    assert [clock.monotonic(second) for second in (0, 1.5, 2.5)] == [1000, 1001.5, 1062.5]


@pytest.mark.parametrize("step_s", [-3600, 3600])
def test_turns_follow_a_wall_clock_that_is_set(monkeypatch, step_s):
    clock, wall = WallClock(), time.time
    clock.note(1, time.monotonic() - 1)
    monkeypatch.setattr(time, "time", lambda: wall() + step_s)
    clock.note(2, time.monotonic())
    assert clock.moment(2).timestamp() == pytest.approx(time.time(), abs=30)


def test_a_sender_whose_clock_is_fast_does_not_drift_into_the_future():
    clock = WallClock()
    for now in range(0, 86400, 60):
        clock.note(1.0002 * now, now)
    assert clock.monotonic(1.0002 * now) == pytest.approx(now, abs=1.1)


def test_a_date_without_hyphens_is_a_date(place):
    with place.opened() as database:
        History(database).add([past(age=timedelta(days=1))])
    with place.node() as server:
        tomorrow = f"{datetime.now(UTC) + timedelta(days=1):%Y%m%d}"
        counts = [
            len(history(server, **{bound: tomorrow})["turns"]) for bound in ("until", "since")
        ]
        assert counts == [1, 0]
        for seconds in ("1798761600", "1701011012345"):
            assert problem(server.http.get(f"/turns?until={seconds}")) == (422, "bad_parameter")


def test_a_batch_that_is_written_twice_is_kept_once(place):
    with place.opened() as database:
        for batch in [[past(), past(stream_id="1" * 32)]] * 2:
            History(database).add(batch)
        assert len(list(History(database).all(TurnFilter()))) == 2


def test_turns_that_start_together_are_all_kept_and_paged(place):
    together = [past().model_copy(update={"started_at": EPOCH, "id": n}) for n in (1, 2, 3)]
    with place.opened() as database:
        (kept := History(database)).add(together)
        first = kept.page(TurnFilter(), 2)
        assert [*first.turns, *kept.page(TurnFilter(), 2, first.next).turns] == together[::-1]
