import numpy as np
import pytest
from calls import problem
from files import at_rate, encoded, saved
from hypothesis import given, settings
from hypothesis import strategies as st

from tracker.audio import samples, simulate
from tracker.bench.harness import serving
from tracker.units import RATE

AMBER, INDIGO = samples.line("amber", 0), samples.line("indigo", 0)
LINE = 0.5 * samples.line("amber", 1)
WAV = saved(LINE)
HISS = np.random.default_rng(0).normal(0, 1e-4, len(LINE))

TWINS = {
    **{kind: at_rate(LINE, 44100, "WAV", kind) for kind in ("PCM_24", "PCM_32", "FLOAT", "DOUBLE")},
    **{
        kind: at_rate(LINE, 48000, "WAV", kind)
        for kind in ("ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM")
    },
    **{
        form: at_rate(LINE, 22050, form) for form in ("WAVEX", "RF64", "W64", "AIFF", "CAF", "FLAC")
    },
    "192 kHz": at_rate(LINE, 192000, "FLAC", "PCM_24"),
    "MP3": encoded(LINE, "mp3", "libmp3lame", 44100),
    "Vorbis": at_rate(LINE, 44100, "OGG", "VORBIS"),
    "Opus": encoded(LINE, "ogg", "libopus"),
    "M4A": encoded(LINE, "ipod", "aac", 44100),
    "AAC": encoded(LINE, "adts", "aac"),
    "Safari's MP4": encoded(LINE, "mp4", "aac", options={"movflags": "frag_keyframe+empty_moov"}),
    "live WebM": encoded(LINE, "webm", "libopus", options={"live": "1"}),
    "video": encoded(LINE, "mp4", "aac", video="mpeg4"),
    "length zero": WAV[:4] + bytes(4) + WAV[8:40] + bytes(4) + WAV[44:],
    "length endless": WAV[:4] + b"\xff" * 4 + WAV[8:40] + b"\xff" * 4 + WAV[44:],
    "title in Latin-1": WAV[:36] + b"LIST\x12\0\0\0INFOINAM\6\0\0\0Caf\xe9\0\0" + WAV[36:],
    "quiet": saved(1e-4 * LINE, subtype="FLOAT"),
    "offset": saved(0.5 * LINE + 0.4),
    "left silent": saved(np.c_[HISS, LINE]),
    "opposite phase": saved(np.c_[LINE, -LINE]),
    "opposite phase and offset": saved(0.3 * np.c_[LINE, -LINE] + 0.3),
    "one of six": saved(np.outer(LINE, [0, 0, 1, 0, 0, 0])),
}
POORER = {
    "8 bits": saved(2 * LINE, subtype="PCM_U8"),
    "8 kHz": at_rate(LINE, 8000),
    "clipped": saved(np.clip(12 * LINE, -1, 1)),
    "two microphones": saved(
        0.3 * np.stack([simulate.in_room(LINE, np.random.default_rng(n)) for n in (1, 2)], 1)
    ),
}


@pytest.fixture(scope="module")
def server(models):
    with serving("--engine", "neural", "--models", str(models)) as client:
        client.enroll("Amber", AMBER)
        client.enroll("Indigo", INDIGO)
        yield client


def identify(server, content, **form):
    return server.http.post("/identify", data=form, files={"audio": ("wrong.txt", content)})


@pytest.mark.parametrize("kind", TWINS)
def test_a_file_gives_the_result_of_its_clean_twin(server, kind):
    clean, found = (identify(server, content).json() for content in (WAV, TWINS[kind]))
    assert found["speaker"] == clean["speaker"] == "Amber"
    assert found["score"] == pytest.approx(clean["score"], rel=0.2)
    assert found["end"] == pytest.approx(clean["end"], abs=0.1)


@pytest.mark.parametrize("kind", POORER)
def test_poorer_sound_gives_the_same_name(server, kind):
    assert identify(server, POORER[kind]).json()["speaker"] == "Amber"


@pytest.mark.parametrize("kind", ["PCM_24", "FLAC", "MP3", "Opus", "AAC", "live WebM", "AIFF"])
def test_a_file_that_is_cut_off_gives_the_audio_that_is_there(server, kind):
    found = identify(server, TWINS[kind][: int(0.7 * len(TWINS[kind])) | 1]).json()
    assert found["speaker"] == "Amber"
    assert 0.4 < found["end"] * RATE / len(LINE) < 0.8


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"this is not audio" * 100, "not audio"),
        (TWINS["M4A"][:9000], "cut off"),
        (WAV[:30], "cut off"),
        (WAV[:44], "no audio samples"),
        (saved(np.r_[LINE, np.nan], subtype="FLOAT"), "NaN"),
        (saved(LINE, 1000), "1000 Hz"),
    ],
    ids=["empty", "text", "M4A", "header", "only header", "NaN", "rate"],
)
def test_a_bad_file_is_told_its_fault(server, content, cause):
    assert problem(answer := identify(server, content)) == (422, "bad_audio")
    assert cause in answer.json()["detail"]


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile {}\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{}\n#EXT-X-ENDLIST\n",
    ],
    ids=["ffconcat", "M3U"],
)
def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch, playlist):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.mp3").write_bytes(TWINS["MP3"])
    with serving("--engine", "builtin") as server:
        answer = identify(server, playlist.format("other.mp3").encode())
    assert problem(answer) == (422, "bad_audio")
    assert "playlist" in answer.json()["detail"]


@pytest.mark.parametrize(("overlap_s", "bleed"), [(0, 0), (0, 0.3), (6, 0)])
def test_two_people_on_two_channels_are_not_blended(server, overlap_s, bleed):
    left = np.pad(AMBER, (0, len(INDIGO) - overlap_s * RATE))
    right = np.pad(INDIGO, (len(left) - len(INDIGO), 0))
    call = saved(0.5 * np.c_[left + bleed * right, right + bleed * left])
    refusal = server.http.post("/speakers", data={"name": "Both"}, files={"audio": call})
    assert problem(refusal) == problem(identify(server, call)) == (422, "several_voices")
    if not bleed:
        names = [identify(server, call, channel=side).json()["speaker"] for side in (0, 1)]
        assert names == ["Amber", "Indigo"]
    assert problem(identify(server, call, channel=2)) == (422, "bad_parameter")


def test_every_file_from_other_programs_gets_an_answer(server, corpus):
    answers = {p.name: identify(server, p.read_bytes()) for p in corpus.glob("formats/*/*")}
    refused = {name for name, answer in answers.items() if answer.status_code != 200}
    assert {problem(answers[name]) for name in refused} == {(422, "bad_audio")}
    oddities = [
        "license",
        "empty",
        "1234Hz",
        "float-be",
        "be-1ch",
        "no-data",
        "incomplete",
        "36bit",
        "45bit",
        "53bit",
    ]
    assert sorted(odd for name in refused for odd in oddities if odd in name) == sorted(oddities)
    assert len(refused) == len(oddities)


@st.composite
def damaged(draw):
    content = bytearray(TWINS[draw(st.sampled_from(sorted(TWINS)))][:200_000])
    for at in draw(st.lists(st.integers(0, 90) | st.integers(0, len(content)), max_size=4)):
        damage = draw(st.binary(max_size=6))
        content[at : at + len(damage)] = damage
    return bytes(content[: draw(st.none() | st.integers(0, len(content)))])


fields = st.text(max_size=8) | st.sampled_from(["0", "1", "-1", "true", "Amber"])


@settings(max_examples=200)
@given(
    st.sampled_from(["/identify", "/speakers", "/speakers/{}/samples", "/speakers/%00/samples"]),
    st.lists(damaged(), max_size=2),
    st.fixed_dictionaries({"name": fields}, optional={"channel": fields, "force": fields}),
)
def test_no_upload_breaks_the_server(fuzzed, path, clips, form):
    server, speaker_id = fuzzed
    files = [("audio", clip) for clip in clips]
    answer = server.http.post(path.format(speaker_id), data=form, files=files)
    assert answer.is_success or 400 <= problem(answer)[0] < 500


@settings(max_examples=60)
@given(st.integers(0, 200), st.integers(0, 300), st.binary(max_size=6))
def test_no_malformed_form_breaks_the_server(fuzzed, at, length, damage):
    whole = fuzzed[0].http.build_request(
        "POST", "/speakers", data={"name": "X"}, files={"audio": WAV[:60]},
        headers={"Content-Type": "multipart/form-data; boundary=edge"},
    )  # fmt: skip
    body = (whole.read()[:at] + damage + whole.read()[at + len(damage) :])[:length]
    kind = {"Content-Type": whole.headers["Content-Type"]}
    assert 400 <= problem(fuzzed[0].http.post("/speakers", content=body, headers=kind))[0] < 500


@pytest.fixture(scope="module")
def fuzzed():
    with serving("--engine", "builtin") as client:
        yield client, client.enroll("Amber", AMBER).id
