"""Getting the checkpoint from a server of our own, and keeping what is built from it."""

import socket
import time

import pytest
from calls import site
from conftest import CHECKPOINT, EXPORT

from tracker import Tracker, TrackerError, settings
from tracker.assets import file_hash
from tracker.audio import scene
from tracker.bench.harness import serving
from tracker.embedding.manifest import Manifest
from tracker.embedding.neural import mean_normalised
from tracker.engines.cache import built_extractor
from tracker.engines.loading import manifest_path
from tracker.engines.sources import SLOW_FAILURE_S, Sources
from tracker.units import RATE


def fetch(folder, url):
    return Sources(folder, folder, url).fetch([CHECKPOINT])[1]


@pytest.fixture(scope="module")
def published(models):
    return (models / CHECKPOINT.file).read_bytes()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


def test_the_checkpoint_is_downloaded_once(published, tmp_path, capsys):
    with site({"/file": published}) as hub:
        assert fetch(tmp_path, f"{hub}/file") == published
    assert "Downloading campplus" in capsys.readouterr().err
    assert fetch(tmp_path, f"{hub}/file") == published


@pytest.mark.parametrize("resumes", [True, False])
def test_a_download_outlasts_a_refusal_a_stall_and_a_break(published, tmp_path, resumes):
    asked = []

    def flaky(request):
        asked.append(request.headers["Range"])
        if len(asked) == 1:
            request.answer(503, b"")
        elif len(asked) == 2:
            request.answer(200, published[:1000], promised=len(published))
            time.sleep(6 * resumes)
            request.wfile.write(published[1000:2000])
        else:
            request.answer(*(206, published[2000:]) if resumes else (200, published))

    with site({"/file": flaky}) as hub:
        assert fetch(tmp_path, f"{hub}/file") == published
    assert asked == [None, None, "bytes=2000-"]


def test_a_wrong_download_is_never_kept(tmp_path):
    with site({"/file": b"something else"}) as hub, pytest.raises(TrackerError, match="SHA-256"):
        fetch(tmp_path / "models", f"{hub}/file")
    assert not (tmp_path / "models").exists()


def test_a_damaged_checkpoint_in_our_own_cache_is_downloaded_again(published, cache):
    (folder := settings.models_folder()).mkdir(parents=True)
    (folder / CHECKPOINT.file).write_bytes(published[:-1])
    with site({"/file": published}) as hub:
        assert fetch(folder, f"{hub}/file") == published


def test_auto_falls_back_and_does_not_wait_again_but_neural_does(tmp_path, cache):
    asked = []

    def slow_refusal(request):
        asked.append(time.sleep(1.2 * SLOW_FAILURE_S))
        request.answer(404, b"")

    with site({"/file": slow_refusal}) as hub:
        options = {"models": tmp_path / "models", "model_url": f"{hub}/file"}
        for _ in range(2):
            with Tracker(tmp_path, **options) as tracker:
                assert (tracker.engine.name, len(asked)) == ("builtin", 1)
                assert str(tmp_path / "models" / CHECKPOINT.file) in tracker.notice
        with pytest.raises(TrackerError, match="HTTP 404"):
            Tracker(tmp_path, engine="neural", **options)


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
def test_a_socks_proxy_that_is_down_gives_a_plain_error(tmp_path, monkeypatch, scheme):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        for name in ("all_proxy", "http_proxy"):
            monkeypatch.setenv(name, f"{scheme}://{address}")
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(TrackerError, match="could not be downloaded"):
            fetch(tmp_path, f"http://{address}/file")


def test_health_and_the_log_tell_no_secret_of_the_address(tmp_path):
    with site({"/secret?key=secret": lambda request: request.answer(403, b"")}) as hub:
        url = hub.replace("//", "//user:secret@") + "/secret?key=secret"
        with (
            (tmp_path / "log").open("w") as log,
            serving("--models", str(tmp_path), "--model-url", url, log=log) as server,
        ):
            own = server.api.health().notice
            anybodys = server.http.get("/health", headers={"Authorization": ""}).json()["notice"]
    assert "HTTP 403" in own
    assert "builtin" in anybodys
    assert str(tmp_path) not in anybodys
    assert "secret" not in own.replace(str(tmp_path), "") + (tmp_path / "log").read_text().replace(
        str(tmp_path), ""
    )


def test_a_damaged_build_is_made_again_and_a_cache_that_cannot_be_written_stops_nothing(
    published, tmp_path
):
    first = built_extractor(CHECKPOINT, published, mean_normalised, tmp_path)
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    path.write_bytes(whole[:100_000] + bytes(1000) + whole[101_000:])
    built_extractor(CHECKPOINT, published, mean_normalised, tmp_path)
    assert path.read_bytes()[100_000:101_000] == whole[100_000:101_000]
    assert (
        built_extractor(CHECKPOINT, published, mean_normalised, path / "not a folder").model_hash
        == first.model_hash
    )


def test_the_onnx_export_is_the_second_source(peer_onnx, tmp_path, lines):
    """peer.onnx is another export of the same weights."""
    manifest, content = Manifest.load(manifest_path("neural")), peer_onnx.read_bytes()
    pages = {"/first": lambda request: request.answer(404, b""), "/second": content}
    with site(pages) as hub:
        second = {"url": f"{hub}/second", "sha256": file_hash(peer_onnx), "bytes": len(content)}
        manifest.extractors[0].sources = [
            CHECKPOINT.model_copy(update={"url": f"{hub}/first"}),
            EXPORT.model_copy(update=second),
        ]
        manifest.save(path := tmp_path / "neural.json")
        with Tracker(tmp_path, engine=path, models=tmp_path / "models") as tracker:
            for name, clip in scene.enrolments().items():
                tracker.enroll(name, (clip, RATE))
            assert [tracker.identify((clip, RATE)).speaker for clip in lines.values()] == [*lines]
    assert [file.name for file in (tmp_path / "models").iterdir()] == [EXPORT.file]
