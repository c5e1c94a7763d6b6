"""All speakers in one ZIP file: `speakers.json`, and a WAV file for each clip."""

import io
import wave
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from tracker.audio.pcm import from_pcm, to_wav
from tracker.errors import TrackerError
from tracker.files import replacing
from tracker.messages import Speaker
from tracker.settings import Limits
from tracker.store.database import is_store_file
from tracker.store.store import Store
from tracker.units import RATE, Floats

MANIFEST = "speakers.json"


class Manifest(BaseModel):
    version: Literal[1] = 1
    speakers: list[Speaker]


def export_speakers(store: Store, path: Path) -> int:
    """The file appears whole or not at all, and only its owner can read it."""
    if is_store_file(path):
        raise TrackerError("bad_parameter", f"{path} belongs to a store. Export to another file.")
    with replacing(path, 0o600) as file, zipfile.ZipFile(file, "w") as archive:
        speakers = [kept for one in store.speakers() for kept in _write(store, one, archive)]
        if not speakers and path.exists():
            raise TrackerError(
                "no_data", f"Nobody is enrolled, so {path} is left as it is. Check --data."
            )
        archive.writestr(MANIFEST, Manifest(speakers=speakers).model_dump_json(indent=1))
    return len(speakers)


def _write(store: Store, speaker: Speaker, archive: zipfile.ZipFile) -> Iterator[Speaker]:
    """A running server may remove clips meanwhile."""
    written = []
    for sample in speaker.samples:
        if (samples := store.audio(sample.id)) is not None:
            archive.writestr(f"{sample.id}.wav", to_wav(samples))
            written.append(sample)
    if written:
        yield speaker.model_copy(update={"samples": written})


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """zipfile and wave report damage with a dozen kinds of exception."""
    try:
        yield
    except Exception as error:
        invalid = isinstance(error, ValidationError)
        cause = "its list of speakers is invalid" if invalid else str(error) or "a file is cut off"
        raise TrackerError(
            "bad_archive", f"{path} is not a whole export from this version of tracker: {cause}."
        ) from error


def _clip(archive: zipfile.ZipFile, name: str) -> Floats:
    with wave.open(io.BytesIO(archive.read(name))) as clip:
        if clip.getparams()[:3] != (1, 2, RATE):
            raise ValueError(f"{name} is not 16-bit mono at 16 kHz")
        if not 0 < len(data := clip.readframes(clip.getnframes())) == 2 * clip.getnframes():
            raise ValueError(f"{name} is cut off")
    return from_pcm(data)


def import_speakers(store: Store, path: Path, limits: Limits) -> int:
    """Adds the speakers and clips that the store lacks, all or none. Gives the number of clips."""

    def audio(sample_id: str) -> Floats:
        with _reading(path):
            return _clip(archive, f"{sample_id}.wav")

    with path.open("rb") as file:
        with _reading(path):
            archive = zipfile.ZipFile(file)
        if any(entry.file_size > limits.upload_mib << 20 for entry in archive.infolist()):
            raise TrackerError("too_large", f"{path} holds a file of over {limits.upload_mib} MiB.")
        with _reading(path):
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
        return store.restore(manifest.speakers, audio)
