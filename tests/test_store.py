"""With test_enrolment, test_rest and test_history, what a store must do on either database."""

import stat
import zipfile
from pathlib import Path

import pytest
import sqlalchemy as sql
from calls import eventually, problem, run

from tracker import Tracker, TrackerError
from tracker.audio import samples, scene
from tracker.settings import Limits
from tracker.store import schema
from tracker.store.archive import export_speakers, import_speakers
from tracker.store.tokens import Tokens
from tracker.units import RATE

CORAL = samples.line("coral", 0), RATE


def query(place, statement):
    with place.opened() as database, database.transaction() as db:
        found = db.execute(sql.text(statement))
        return found.all() if found.returns_rows else None


def local(place, **more):
    return Tracker(**place.keywords, engine="builtin", **more)


def test_removal_leaves_no_row(place):
    with local(place) as tracker:
        tracker.remove(tracker.enroll("Coral", CORAL).id)
    for table in ("speakers", "samples", "voiceprints"):
        assert query(place, f"SELECT * FROM {table}") == []


def test_an_older_schema_is_upgraded_and_a_newer_one_refused(place):
    with local(place) as tracker:
        coral = tracker.enroll("Coral", CORAL)
        with tracker.database.transaction() as db:
            schema.metadata.drop_all(db, [schema.turns, schema.tokens])
            db.execute(schema.state.update().values(schema_version=1))
    with local(place) as tracker:
        assert (tracker.speakers(), Tokens(tracker.database).all()) == ([coral], [])
    query(place, f"UPDATE state SET schema_version = {schema.VERSION + 1}")
    with pytest.raises(TrackerError, match="newer version"):
        local(place)


def test_the_turns_of_schema_3_are_numbered_and_still_go_with_their_speaker(place):
    with local(place) as tracker:
        coral = tracker.enroll("Coral", CORAL).id
    for statement in (
        "DROP TABLE turns",
        """CREATE TABLE turns (started_ms BIGINT, stream_id VARCHAR, stream_name VARCHAR,
           speaker_id VARCHAR REFERENCES speakers ON DELETE CASCADE, stranger VARCHAR,
           start FLOAT, "end" FLOAT, PRIMARY KEY (started_ms, stream_id))""",
        "CREATE INDEX turns_by_stream ON turns (stream_id, started_ms)",
        f"""INSERT INTO turns VALUES (9, 'a', 'hall', '{coral}', NULL, 3, 4),
            (7, 'a', 'hall', NULL, 'Unknown 1', 1, 2), (8, 'b', NULL, NULL, NULL, 0, 1)""",
        "UPDATE state SET schema_version = 3",
    ):
        query(place, statement)
    rows = 'SELECT stream_id, id, stream_name, stranger, start, "end" FROM turns ORDER BY 1, 2'
    first, other = ("a", 1, "hall", "Unknown 1", 1, 2), ("b", 1, None, None, 0, 1)
    assert query(place, rows) == [first, ("a", 2, "hall", None, 3, 4), other]
    with local(place) as tracker:
        tracker.remove(coral)
    assert query(place, rows) == [first, other]


def test_outdated_voiceprints_are_replaced(place):
    with local(place) as tracker:
        tracker.enroll("Coral", CORAL)
    query(place, "UPDATE voiceprints SET version = 'builtin-old'")
    query(place, "INSERT INTO voiceprints SELECT sample_id, 'neural-x', numbers FROM voiceprints")
    with local(place) as tracker:
        kept = query(place, "SELECT version FROM voiceprints ORDER BY 1")
        assert kept == [(tracker.engine.version,), ("neural-x",)]


def test_the_limit_on_speakers_holds(place):
    with local(place, limits=Limits(speakers=1)) as tracker:
        tracker.enroll("One", CORAL)
        with pytest.raises(TrackerError, match="limit"):
            tracker.enroll("Two", CORAL)


def test_a_token_is_made_and_revoked_for_every_node(place):
    with place.nodes() as server, place.opened() as database:
        token = {"Authorization": f"Bearer {Tokens(database).create('wall', 'view')}"}

        def statuses():
            return {server.http.get("/speakers", headers=token).status_code for _ in range(2)}

        assert statuses() == {200}
        Tokens(database).revoke(Tokens(database).all()[0].id)
        assert eventually(lambda: statuses() == {401})
        assert problem(server.http.get("/turns?stream=%00&limit=0")) == (422, "bad_parameter")
        assert server.http.get("/turns?stream=%00").status_code < 500


def test_export_and_import_move_everyone(home, place):
    with Tracker("data", engine="builtin") as source:
        for name, clip in scene.enrolments().items():
            source.enroll(f"{name} 李", (clip, RATE))
        source.add_samples(source.store.id_of("Amber 李"), "line.wav")
        run("export", "all.zip")
        assert stat.S_IMODE(Path("all.zip").stat().st_mode) == 0o600
        assert "--force" in run("export", "all.zip", fails=True)
        with place.nodes() as server, local(place, prepare=False) as target:
            assert "Clips added: 4" in run("import", "all.zip", *place.options)
            assert import_speakers(target.store, Path("all.zip"), Limits()) == 0
            assert server.api.speakers() == server.api.speakers() == source.speakers()
            assert eventually(lambda: server.api.identify("line.wav").speaker == "Amber 李")
            for clip in source.speakers()[0].samples:
                assert (target.store.audio(clip.id) == source.store.audio(clip.id)).all()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("name", "enrolled already"), ("cut", "not a whole"), ("hole", "not a whole")],
)
def test_an_import_that_fails_adds_nobody(place, tmp_path, fault, cause):
    with Tracker(tmp_path / "source", engine="builtin") as source:
        for name in ("Amber", "Ochre"):
            source.enroll(name, CORAL)
        export_speakers(source.store, path := tmp_path / "all.zip")
    if fault == "cut":
        path.write_bytes(path.read_bytes()[:-999])
    if fault == "hole":
        with zipfile.ZipFile(path) as whole, zipfile.ZipFile(path := tmp_path / "x", "w") as holed:
            for name in whole.namelist()[::2]:
                holed.writestr(name, whole.read(name))
    with local(place) as target:
        before = [target.enroll("ochre" if fault == "name" else "Other", CORAL)]
        with pytest.raises(TrackerError, match=cause):
            import_speakers(target.store, path, Limits())
        assert target.speakers() == before
