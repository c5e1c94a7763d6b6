import pytest
from calls import drain, opened, problem

from tracker import __version__
from tracker.audio import samples
from tracker.audio.pcm import to_wav

CORAL = to_wav(samples.line("coral", 0))


@pytest.fixture(scope="module")
def server(nodes):
    return nodes


def test_health(server):
    assert server.http.get("/health").json() == {
        "status": "ok", "engine": "builtin", "version": __version__, "notice": None, "preparing": 0,
        "history_days": 30, "guarded": True, "role": "admin",
    }  # fmt: skip


def test_a_speakers_life(server):
    files = [("audio", CORAL), ("audio", to_wav(samples.line("coral", 1)))]
    made = server.http.post("/speakers", data={"name": "<b>李雷</b>"}, files=files)
    assert made.status_code == 201
    speaker, path = made.json(), f"/speakers/{made.json()['id']}"
    assert (speaker["name"], len(speaker["samples"]), speaker["advice"]) == ("<b>李雷</b>", 2, [])
    assert speaker == server.http.get(path).json()
    assert speaker in server.http.get("/speakers").json()["speakers"]

    more = server.http.post(f"{path}/samples", files={"audio": to_wav(samples.line("coral", 2))})
    assert more.json()["speech_seconds"] > speaker["speech_seconds"]
    clips = [f"{path}/samples/{sample['id']}" for sample in more.json()["samples"]]
    assert len(server.http.delete(clips[2]).json()["samples"]) == 2
    assert problem(server.http.delete(clips[2])) == (404, "unknown_sample")
    server.http.delete(clips[1])
    assert problem(server.http.delete(clips[0])) == (409, "last_sample")
    assert server.http.patch(path, json={"name": "Coral"}).json()["name"] == "Coral"
    decision = server.http.post(
        "/identify", files={"audio": to_wav(samples.line("coral", 3))}
    ).json()
    assert (decision["speaker"], decision["speaker_id"]) == ("Coral", speaker["id"])

    assert server.http.delete(path).status_code == 204
    assert problem(server.http.get(path)) == (404, "unknown_speaker")


@pytest.mark.parametrize(
    ("method", "path", "request_", "expected"),
    [
        ("POST", "/speakers", {"files": {"audio": CORAL}}, (422, "bad_parameter")),
        ("POST", "/speakers", {"data": {"name": "X"}}, (422, "bad_parameter")),
        (
            "POST",
            "/speakers",
            {"data": {"name": "amber"}, "files": {"audio": CORAL}},
            (409, "name_taken"),
        ),
        (
            "POST",
            "/speakers",
            {"data": {"name": "X"}, "files": {"audio": b"junk"}},
            (422, "bad_audio"),
        ),
        ("POST", "/identify", {"files": {"audio": b""}}, (422, "bad_audio")),
        (
            "POST",
            "/identify",
            {"content": b"x", "headers": {"content-type": "multipart/form-data"}},
            (400, "bad_request"),
        ),
        ("POST", "/speakers/none/samples", {"files": {"audio": CORAL}}, (404, "unknown_speaker")),
        ("PATCH", "/speakers/none", {"json": {"name": "X"}}, (404, "unknown_speaker")),
        ("PATCH", "/speakers/none", {"json": {"name": 3}}, (422, "bad_parameter")),
        ("DELETE", "/speakers/none", {}, (404, "unknown_speaker")),
        ("DELETE", "/speakers/%00", {}, (404, "unknown_speaker")),
        ("GET", "/nothing", {}, (404, "not_found")),
        ("PUT", "/speakers", {}, (405, "method_not_allowed")),
    ],
)
def test_mistakes_get_problem_documents(server, method, path, request_, expected):
    assert problem(server.http.request(method, path, **request_)) == expected


def test_every_route_refuses_a_field_that_it_does_not_know(server):
    paths = server.http.get(f"{server.page}/openapi.json").json()["paths"]
    routes = [(method, server.page + path) for path, own in paths.items() for method in own]
    assert len(routes) > 15
    for method, url in routes:
        answer = server.http.request(method, url, params={"speaker_": "x"})
        assert problem(answer) == (422, "bad_parameter"), url
        assert "speaker_" in answer.json()["detail"]
        answer = server.http.request(method, url, data={"speaker_": "x"}, files={"audio": b""})
        assert problem(answer) == (422, "bad_parameter"), url


@pytest.mark.parametrize(
    ("method", "path", "request_", "field"),
    [
        ("POST", "/identify", {"files": [("audio", CORAL)] * 2}, "audio"),
        ("POST", "/identify", {"files": {"audio": CORAL}, "data": {"speakers": "x"}}, "speakers"),
        ("POST", "/speakers", {"files": {"audio": CORAL}, "data": {"name": ["A", "B"]}}, "name"),
        ("GET", "/turns?speaker=a&speaker=b", {}, "speaker"),
        ("PATCH", "/speakers/none", {"json": {"name": "X", "force": True}}, "force"),
        ("POST", "/streams/x/strangers", {"json": {"stranger": "", "name": "X", "id": 1}}, "id"),
    ],
)
def test_a_surplus_field_is_named(server, method, path, request_, field):
    assert problem(answer := server.http.request(method, path, **request_)) == (
        422,
        "bad_parameter",
    )
    assert answer.json()["detail"].startswith(f"{field}:")


@pytest.mark.parametrize(
    "path", ["events?streams=a", "events?frames=maybe", "stream?sample_rate=8000&sample_rate=16000"]
)
def test_websockets_refuse_them_too(server, path):
    with opened(server, path) as link:
        assert [event["code"] for event in drain(link)] == ["bad_parameter"]
