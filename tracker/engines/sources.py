"""Finds a manifest's model files, downloads those that are missing, and verifies them."""

import hashlib
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tracker import settings
from tracker.assets import MODELS
from tracker.embedding.manifest import Source
from tracker.errors import TrackerError
from tracker.files import write_whole

WRONG_HASH = "is not the model that the engine was made for: its SHA-256 differs."
SLOW_FAILURE_S, RETRY_AFTER_S = 1, 3600

log = logging.getLogger(__name__)


def is_intact(source: Source, content: bytes) -> bool:
    return source.sha256 in (None, hashlib.sha256(content).hexdigest())


@dataclass(frozen=True)
class Sources:
    beside: Path  # the manifest's folder
    models: Path  # holds, or will receive, the downloads
    url: str = settings.MODEL_URL  # any other replaces the addresses of a model's sources
    insist: bool = True  # whether to wait again for an address that lately kept us waiting

    def path(self, source: Source) -> Path:
        """One that is not downloaded is beside the manifest, or else ships with the package."""
        if source.url:
            return self.models / source.file
        own, shipped = self.beside / source.file, MODELS / source.file
        return shipped if shipped.exists() and not own.exists() else own

    def fetch(self, sources: Sequence[Source]) -> tuple[Source, bytes]:
        """The first source that is here, or else the first that can be downloaded."""
        for source in sources:
            with suppress(FileNotFoundError, NotADirectoryError):
                if is_intact(source, content := self.path(source).read_bytes()):
                    return source, content
                if not source.url or self.models != settings.models_folder():
                    # Only our own cache may be overwritten.
                    raise TrackerError("no_model", f"{self.path(source)} {WRONG_HASH}")
        first, causes = sources[0], []
        if not first.url:
            raise TrackerError("no_model", f"The model {self.path(first)} is missing.")
        chosen = self.url != settings.MODEL_URL
        for source in [first.model_copy(update={"url": self.url})] if chosen else sources:
            try:
                return source, self._download(source)
            except OSError as error:
                causes.append(str(error))
        raise TrackerError(
            "no_model",
            f"{first.file} could not be downloaded ({'; '.join(dict.fromkeys(causes))}). "
            f"Save {'the file from --model-url' if chosen else first.url} as {self.path(first)}, "
            "or give another address with --model-url.",
        )

    def _download(self, source: Source) -> bytes:
        url = str(source.url)
        failed = settings.cache_folder() / f"failed-{hashlib.sha256(url.encode()).hexdigest()[:16]}"
        age_s = abs(time.time() - failed.stat().st_mtime) if failed.exists() else RETRY_AFTER_S
        if age_s < RETRY_AFTER_S and not self.insist:
            raise OSError("it failed within the last hour; --engine neural tries again at once")
        from tracker.engines.download import download  # slow to import, and needed once

        began = time.monotonic()
        try:
            content = download(url, source.bytes or 1 << 31, source.file)
            if not is_intact(source, content):
                raise OSError(f"what came {WRONG_HASH.rstrip('.')}")
        except OSError:
            if time.monotonic() - began > SLOW_FAILURE_S:
                with suppress(OSError):
                    write_whole(failed, b"")
            raise
        try:
            write_whole(self.path(source), content)
        except OSError as error:
            log.warning("It cannot be kept in %s (%s). Give --models.", self.models, error.strerror)
        return content
