import numpy as np
import pytest
from calls import STOP, drain, feed, opened, problem

from tracker import Tracker, TrackerError
from tracker.audio import samples
from tracker.bench.harness import serving
from tracker.messages import Turn
from tracker.pipeline import Effort
from tracker.server.streams.session import Options, Session
from tracker.units import RATE

PAUSE = np.zeros(RATE, np.float32)


def said(*lines):
    return np.concatenate([part for line in lines for part in (samples.line(*line), PAUSE)])


@pytest.fixture
def neural(models, tmp_path):
    with Tracker(tmp_path, engine="neural", models=models) as tracker:
        tracker.enroll("Amber", (samples.line("amber", 0), RATE))
        yield tracker


def test_two_strangers_get_two_steady_labels_and_a_member_none(neural):
    voices = ["slate", "amber", "coral"] * 3
    lines = [(voice, 1 + at // 3) for at, voice in enumerate(voices)]
    events = list(neural.track((said(*lines), RATE)))
    labels, start = {"slate": "Unknown 1", "amber": None, "coral": "Unknown 2"}, 0
    for voice, index in lines:
        end = start + len(samples.line(voice, index)) / RATE
        late = [e for e in events if start + 1.5 < e.end < end + 0.5 and e.type == "decision"]
        turns = [e for e in events if e.type == "turn" and e.start < end - 1 < e.end]
        assert {event.stranger for event in late if event.speech} == {labels[voice]}
        assert [turn.stranger for turn in turns] == [labels[voice]]
        start = end + 1


def test_a_stranger_is_enrolled_from_their_own_speech_alone(neural):
    stream = neural.stream()
    stream.push(said(("slate", 1), ("amber", 1), ("coral", 0), ("slate", 2)))
    assert neural.enroll("Slate", (stream.speech_of("Unknown 1"), RATE)).advice == []
    names = [neural.identify((samples.line(v, 3), RATE)).speaker for v in ("slate", "coral")]
    assert names == ["Slate", None]
    with pytest.raises(TrackerError, match="Unknown 9"):
        stream.speech_of("Unknown 9")


def test_unchecked_speech_goes_to_no_stranger(neural):
    stream, slate = neural.stream(), samples.line("slate", 0)[RATE // 2 :]
    events = stream.push(slate)
    stream.pipeline.effort = Effort.SPEECH_ONLY
    events += stream.push(amber := samples.line("amber", 0))
    stream.pipeline.effort = Effort.FULL
    events += [*stream.push(slate), *stream.finish()]
    first, last = len(slate) / RATE + 0.5, (len(slate) + len(amber)) / RATE - 0.5
    during = [e for e in events if e.type == "turn" and e.start < last and e.end > first]
    assert {(turn.speaker, turn.stranger) for turn in during} == {(None, None)}
    kept = stream.speech_of("Unknown 1")
    seconds = (kept[at : at + RATE] for at in range(0, len(kept) - RATE, RATE // 2))
    assert {neural.identify((second, RATE)).speaker for second in seconds} == {None}


def test_a_strangers_audio_is_bounded(neural):
    stream = neural.stream()
    stream.push(np.resize(samples.speech("slate"), 60 * RATE))
    assert 10 * RATE < len(stream.speech_of("Unknown 1")) <= 15 * RATE


def test_a_label_that_was_named_does_not_name_later_turns_in_the_history(neural):
    (session := Session(Options(), stream := neural.stream(), 1))._clock.note(0, 1)
    stream.push(said(("slate", 0)))
    session.note_name("Unknown 1", "an id")
    turns = [
        Turn(id=at, start=at, end=20, speaker=None, speaker_id=None, stranger="Unknown 1")
        for at in (1, 19)
    ]
    assert [session.past(turn).speaker_id for turn in turns] == ["an id", None]


def test_one_call_names_a_stranger_and_their_past_turns(models):
    with serving("--engine", "neural", "--models", str(models)) as server:
        with opened(server, "stream") as link:
            ready, *_ = feed(link, said(("slate", 0), ("coral", 1)))
            path = f"/streams/{ready['stream_id']}/strangers"

            def name(**body):
                return server.http.post(path, json={"stranger": "Unknown 1"} | body)

            assert problem(name()) == (422, "bad_parameter")
            assert problem(name(stranger="Unknown 7", name="X")) == (404, "unknown_stranger")
            slate = name(name="Slate").json()
            other = name(stranger="Unknown 2", speaker_id=slate["id"])
            assert problem(other) == (409, "different_voice")
            link.send((32767 * said(("slate", 1))).astype("<i2").tobytes())
            link.send(STOP)
            assert [e["speaker"] for e in drain(link) if e["type"] == "turn"][-1] == "Slate"
        turns = server.http.get("/turns").json()["turns"]
        assert [t["speaker"] or t["stranger"] for t in turns] == ["Slate", "Unknown 2", "Slate"]
        assert problem(name(name="Late")) == (404, "unknown_stream")
