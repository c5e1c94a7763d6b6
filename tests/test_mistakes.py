"""The slips that callers of the Python API and of the client make."""

import io

import numpy as np
import pytest

from tracker import Tracker, TrackerError
from tracker.audio import samples
from tracker.audio.pcm import to_wav
from tracker.units import RATE

LINE = samples.line("amber", 1)


@pytest.fixture(scope="module", params=["Tracker", "Client"])
def api(request, tmp_path_factory):
    if request.param == "Client":
        yield request.getfixturevalue("server").api
        return
    with Tracker(tmp_path_factory.mktemp("data"), engine="builtin") as tracker:
        tracker.enroll("Amber", (samples.line("amber", 0), RATE))
        yield tracker


@pytest.mark.parametrize("kind", [bytearray, memoryview, io.BytesIO])
def test_any_holder_of_bytes_is_a_file(api, kind):
    assert api.identify(kind(to_wav(LINE))) == api.identify(to_wav(LINE))


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda api: api.enroll("a", ["a.wav"]), "separate arguments"),
        (lambda api: api.identify(LINE), r"\(samples, rate\)"),
        (lambda api: api.identify((RATE, LINE)), r"\(samples, rate\)"),
        (lambda api: api.identify(("a.wav", "b.wav")), r"\(samples, rate\)"),
        (lambda api: api.identify((b"1234", RATE)), "numbers"),
        (lambda api: api.identify(io.StringIO("")), "binary"),
        (lambda api: list(api.track(None)), "NoneType"),
        (lambda api: api.identify((LINE, RATE), "left"), "channel"),
        (lambda api: api.remove(api.speakers()[0]), "speaker.id"),
        (lambda api: api.rename(api.speakers()[0], "a"), "speaker.id"),
        (lambda api: api.rename(api.speakers()[0].id, None), "name"),
        (lambda api: api.remove_sample((one := api.speakers()[0]).id, one.samples[0]), "id"),
    ],
)
def test_a_slip_gets_its_remedy(api, call, remedy):
    with pytest.raises(TrackerError, match=remedy):
        call(api)


@pytest.mark.parametrize(
    ("piece", "remedy"),
    [(np.c_[LINE, LINE], "mono"), (b"1234", "numbers"), ([np.nan], "NaN")],
    ids=range(3),
)
def test_a_stream_refuses_what_is_not_mono_samples_and_goes_on(tmp_path, piece, remedy):
    with Tracker(tmp_path, engine="builtin") as tracker:
        with pytest.raises(TrackerError, match=remedy):
            (stream := tracker.stream()).push(piece)
        assert stream.push(LINE[:, None]) == tracker.stream().push(LINE.tolist())
        with pytest.raises(TrackerError, match="list of ids"):
            tracker.stream("an id")


def test_a_client_does_not_send_stereo_as_mono(server):
    with pytest.raises(TrackerError, match="channels=1"):
        list(server.api.stream([np.c_[LINE, LINE]]))
