"""An engine as data: its extractors, its front end, and all the constants fitted to them."""

import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tracker.errors import TrackerError


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class FrontEnd(_Strict):
    """The features that the extractors expect. One set is computed, and shared by them all."""

    features: Literal["kaldi_fbank"] = "kaldi_fbank"
    sample_rate: Literal[16000] = 16000
    mel_bins: Literal[80] = 80


class Source(_Strict):
    """A model file. One with a `url` is kept in the models folder, any other by the manifest."""

    loader: Literal["campplus_checkpoint", "onnx", "network", "gmm"]
    file: str
    sha256: str | None = None
    url: str | None = None
    bytes: int | None = None


class ExtractorSpec(_Strict):
    name: str
    weight: float = Field(gt=0, description="Its share of the cosine between two embeddings.")
    dimensions: int = Field(gt=0)
    input: Literal["mean_normalised", "level_normalised", "high_energy", "low_energy"]
    sources: list[Source] = Field(min_length=1, description="Of the same weights, best first.")


class Manifest(_Strict):
    name: str = Field(pattern="^[a-z0-9_]{1,40}$")
    version: int = Field(default=1, description="Raise it to have voiceprints made again.")
    front_end: FrontEnd = FrontEnd()
    extractors: list[ExtractorSpec] = Field(min_length=1)
    false_accept_margin: float = Field(
        default=1, description="Thresholds are fitted to this share of the rate that is asked for."
    )
    # Each of these is read, by name, by the stage that it belongs to.
    diarizer: dict[str, Any]
    calibration: dict[str, Any] = {}
    enrolment: dict[str, Any] = {}

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
        except ValidationError as error:
            first = error.errors()[0]
            cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
            raise TrackerError(
                "bad_parameter",
                f"{path} is not an engine's manifest ({cause}). `tracker calibrate` writes one.",
            ) from None

    def save(self, path: Path) -> None:
        """A list of numbers takes one line."""
        text = self.model_dump_json(indent=1, exclude_none=True)
        compact = re.sub(r"\[[-+\d\s.,e]+]", lambda found: "".join(found[0].split()), text)
        path.write_text(compact + "\n", "utf-8")
