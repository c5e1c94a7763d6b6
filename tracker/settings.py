"""Defaults that the command line and the Python API share. Quick to import."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, Self

from platformdirs import user_cache_path, user_data_path

from tracker.errors import TrackerError

Role = Literal["admin", "stream", "view"]

RECOGNISER = "facebook/wav2vec2-base-960h"
FALSE_ACCEPTS = 0.02
HISTORY_DAYS = 30
POLL_S = 0.2  # how often a server looks for what other processes have changed
MODEL_URL = (
    "https://www.modelscope.cn/models/iic/speech_campplus_sv_zh_en_16k-common_advanced"
    "/resolve/v1.0.0/campplus_cn_en_common.pt"
)
_APPLICATION = "speaker-tracker"


@dataclass(frozen=True)
class Limits:
    upload_mib: int = 1024
    clip_s: int = 3600
    uploads: int = 64
    message_mib: int = 16
    streams: int = 2000
    watchers: int = 200
    speakers: int = 10_000
    clips: int = 100  # for one speaker
    idle_s: int = 300  # a stream without audio
    stall_s: int = 60  # a peer that neither reads nor finishes its request

    @classmethod
    def of(cls, settings: Iterable[str] | None) -> Self:
        """From words such as `streams=100`."""
        names, chosen = [field.name for field in fields(cls)], {}
        for setting in settings or ():
            name, _, value = setting.partition("=")
            if name not in names or not value.isdecimal() or not 0 < int(value) <= 10**6:
                raise TrackerError(
                    "bad_parameter",
                    f"A limit is NAME=NUMBER, from 1 to a million, not {setting!r}. "
                    f"The names are {', '.join(names)}.",
                )
            chosen[name] = int(value)
        return cls(**chosen)


LIMITS = Limits()


@dataclass(frozen=True)
class Serving:
    """What `tracker serve` takes beyond the tracker's own settings."""

    token: str | None = None
    require_token: bool = False
    tls_cert: Path | None = None
    tls_key: Path | None = None
    limits: Limits = LIMITS
    history_days: float = HISTORY_DAYS
    mic: bool = False
    device: str | None = None
    bus: str | None = None
    mqtt: str | None = None
    twilio_token: str | None = None
    public_url: str | None = None


def data_folder() -> Path:
    return user_data_path(_APPLICATION, appauthor=False) / "data"


def cache_folder() -> Path:
    return user_cache_path(_APPLICATION, appauthor=False)


def models_folder() -> Path:
    return cache_folder() / "models"
