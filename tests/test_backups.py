"""Exports that must not do harm, and archives that are damaged or large."""

import shutil
import subprocess
import time
import zipfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from calls import TRACKER, run
from conftest import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

from tracker import Tracker, TrackerError
from tracker.messages import TurnFilter
from tracker.settings import LIMITS
from tracker.store import store as store_module
from tracker.store.archive import MANIFEST, Manifest, import_speakers
from tracker.store.database import FILE_NAME, Database
from tracker.store.history import History
from tracker.store.store import Store
from tracker.store.tokens import Tokens

RELEASED = ROOT / "tests/stores/0.1.0.zip"
with zipfile.ZipFile(RELEASED) as _archive:
    (ZOE,) = Manifest.model_validate_json(_archive.read(MANIFEST)).speakers
    CLIP = _archive.read(f"{ZOE.samples[0].id}.wav")


def write_archive(path, clips):
    """A speaker for each clip."""
    speakers = [
        ZOE.model_copy(
            update={
                "id": f"s{n}",
                "name": str(n),
                "samples": [ZOE.samples[0].model_copy(update={"id": f"c{n}"})],
            }
        )
        for n in range(len(clips))
    ]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(MANIFEST, Manifest(speakers=speakers).model_dump_json())
        for number, clip in enumerate(clips):
            archive.writestr(f"c{number}.wav", clip)
    return path


def test_the_releases_store_and_export_open_whole(tmp_path):
    shutil.copyfile(RELEASED.with_suffix(".sqlite"), tmp_path / FILE_NAME)
    with Tracker(tmp_path, engine="builtin") as old, closing(Database(tmp_path / "new")) as new:
        assert import_speakers(Store(new), RELEASED, LIMITS) == 1
        assert old.speakers() == Store(new).speakers() == [ZOE]
        assert (old.store.audio(clip := ZOE.samples[0].id) == Store(new).audio(clip)).all()
        turns = History(old.database).all(TurnFilter())
        assert [(t.id, t.speaker or t.stranger, t.start) for t in turns] == [
            (1, ZOE.name, 1),
            (2, "Unknown 1", 3),
        ]
        assert [token.name for token in Tokens(old.database).all()] == ["wall"]


def test_a_missing_or_empty_store_replaces_no_backup(home):
    shutil.copyfile(RELEASED, "backup.zip")
    assert "no store" in run("export", "backup.zip", "--force", "--data", "missing", fails=True)
    assert not Path("missing").exists()
    run("speakers")
    assert "Nobody is enrolled" in run("export", "backup.zip", "--force", fails=True)
    assert Path("backup.zip").read_bytes() == RELEASED.read_bytes()


def test_an_export_replaces_no_store(home):
    run("import", RELEASED)
    Path("link.zip").hardlink_to(store := Path("data", FILE_NAME))
    for target in (store, f"{store}-journal", "link.zip"):
        assert "belongs to a store" in run("export", target, "--force", fails=True)
    assert ZOE.name in run("speakers")


def test_an_export_that_is_terminated_leaves_no_voices_behind(home):
    run("import", write_archive(Path("many.zip"), [CLIP] * 600))
    (folder := Path("backups")).mkdir()
    with subprocess.Popen([*TRACKER, "export", folder / "all.zip"]) as export:
        while not [*folder.glob("*/*")] and export.poll() is None:
            time.sleep(0.001)
        export.terminate()
    assert (export.returncode, [*folder.iterdir()]) == (143, [])


@pytest.mark.parametrize("length", [0, 30, 44, 100, len(CLIP) - 1])
def test_an_archive_with_a_clip_that_is_cut_off_adds_nobody(tmp_path, length):
    path = write_archive(tmp_path / "cut.zip", [CLIP, CLIP[:length]])
    with closing(Database(tmp_path)) as database:
        with pytest.raises(TrackerError, match="not a whole export"):
            import_speakers(Store(database), path, LIMITS)
        assert Store(database).speakers() == []


@settings(max_examples=300)
@given(st.integers(-240, -1) | st.integers(0, 120), st.integers(0, 255))
def test_damaged_headers_give_an_error_or_the_same_speaker(tmp_path_factory, at, byte):
    folder, content = tmp_path_factory.getbasetemp() / "damaged", bytearray(RELEASED.read_bytes())
    content[at] = byte
    with closing(Database(folder)) as database, suppress(TrackerError):
        (folder / "all.zip").write_bytes(content)
        import_speakers(store := Store(database), folder / "all.zip", LIMITS)
        assert store.speakers() == [ZOE]
        store.remove(ZOE.id)


def test_an_import_lets_others_write_meanwhile_and_is_taken_back_if_it_fails(
    place, tmp_path, monkeypatch
):
    def between_batches(_seconds):
        counts.append(len(store.speakers()))
        if counts[-1] == 2 and len(counts) == 2:
            store.rename("s0", "3")  # the name that the last speaker needs

    monkeypatch.setattr(store_module, "BATCH_S", 0)
    monkeypatch.setattr(store_module.time, "sleep", between_batches)
    with place.opened() as database:
        store, counts = Store(database), []
        with pytest.raises(TrackerError, match="enrolled already"):
            import_speakers(store, write_archive(tmp_path / "all.zip", [CLIP] * 4), LIMITS)
        assert (counts[:3], store.speakers()) == ([1, 2, 3], [])
