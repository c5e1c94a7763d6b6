"""Everything that the tracker says, in Python and on the wire. Times are in seconds."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from tracker.settings import Role

AdviceCode = Literal[
    "little_speech", "clipping", "noisy", "narrow_band", "second_voice", "similar_speaker"
]
RemarkCode = Literal["easily_mistaken", "easily_imitated", "hard_to_recognise"]


class Message(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        json_schema_serialization_defaults_required=True,
    )


class Advice(Message):
    code: AdviceCode
    message: str


class Sample(Message):
    """One enrolment clip."""

    id: str
    speech_seconds: float
    advice: list[Advice]


class Speaker(Message):
    id: str
    name: str
    speech_seconds: float
    advice: list[Advice]
    samples: list[Sample]


class Remark(Message):
    code: RemarkCode
    message: str


class VoiceRisk(Message):
    speaker: str
    speaker_id: str
    missed: float = Field(description="The share of their speech expected to go unnamed.")
    remarks: list[Remark]


class PairAtRisk(Message):
    speaker: str
    speaker_id: str
    taken_for: str
    taken_for_id: str
    chance: float = Field(description="That a short clip sounds more like the other; at most 0.5.")


class Risks(Message):
    """Who may be mixed up with whom, foreseen from the enrolments."""

    voices: list[VoiceRisk]
    pairs: list[PairAtRisk] = Field(description="Worst first, and at most three for each speaker.")
    mapped: list[str] = Field(description="The ids of the 24 speakers most at risk.")
    chances: list[list[float]] = Field(description="For those: the row is taken for the column.")


class Candidate(Message):
    speaker: str
    speaker_id: str
    probability: float


class Evidence(Message):
    """The parts of a decision's score, for its first candidate."""

    voice_score: float
    environment_score: float
    environment_weight: float
    same_surroundings: bool


class Decision(Message):
    """Who is talking at `end`, or in the whole of a clip."""

    type: Literal["decision"] = "decision"
    start: float
    end: float
    speech: bool
    accepted: bool = False
    speaker: str | None = None
    speaker_id: str | None = None
    stranger: str | None = Field(default=None, description="A steady label, such as Unknown 1.")
    probability: float | None = None
    score: float | None = None
    candidates: list[Candidate] = []
    evidence: Evidence | None = None
    level: float | None = Field(default=None, description="Of a stream's last hop, in dBFS.")


class Turn(Message):
    """A settled stretch of one voice. A stranger has no name."""

    type: Literal["turn"] = "turn"
    id: int = Field(description="Counts a stream's turns from 1, in the order they are sent.")
    start: float
    end: float
    speaker: str | None
    speaker_id: str | None
    stranger: str | None = None


class FrameTags(Message):
    """For each 10 ms of the hop before `end`: whether it has high energy, and is speech."""

    type: Literal["frames"] = "frames"
    end: float
    high: list[bool]
    speech: list[bool]


class Moved(Message):
    """The sound behind the voices has become another, some seconds before `end`."""

    type: Literal["surroundings"] = "surroundings"
    end: float


class Stalled(Message):
    """No audio is coming, so the last decision no longer says who is talking."""

    type: Literal["stalled"] = "stalled"


class Turns(Message):
    """A recording's, in order of their starts."""

    turns: list[Turn]


class PastTurn(Turn):
    """A turn in the history."""

    stream_id: str
    stream_name: str | None
    started_at: datetime


class TurnFilter(Message, defer_build=False):  # FastAPI warns of a request model that is deferred
    stream: str | None = Field(default=None, description="A stream's id or name.")
    speaker: str | None = Field(default=None, description="A speaker's id, or `unknown`.")
    since: datetime | None = Field(default=None, description="UTC, unless it has an offset.")
    until: datetime | None = None

    @field_validator("since", "until", mode="before")
    @classmethod
    def _iso_8601(cls, given: object) -> object:
        """Pydantic would read 20280101 as Unix seconds."""
        if not isinstance(given, str):
            return given
        with suppress(ValueError):
            if not (given.isdecimal() and len(given) > len("YYYYMMDD")):
                return datetime.fromisoformat(given)
        raise ValueError("give ISO 8601, such as 2028-01-01 or 2028-01-01T09:30:00Z")


class TurnPage(Message):
    turns: list[PastTurn]
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")


class Naming(Message, defer_build=False, extra="forbid"):
    """Who a stranger is: somebody new, with a `name`, or the speaker with `speaker_id`."""

    stranger: str
    name: str | None = None
    speaker_id: str | None = None
    force: bool = Field(
        default=False, description="Store it even if it seems to hold somebody else."
    )

    @model_validator(mode="after")
    def _one_of_two(self) -> Self:
        if (self.name is None) == (self.speaker_id is None):
            raise ValueError("give either name or speaker_id")
        return self


class Ready(Message):
    type: Literal["ready"] = "ready"
    stream_id: str
    engine: str
    window: float
    hop: float


class Notice(Message):
    type: Literal["warning", "error"]
    code: str
    detail: str


class End(Message):
    type: Literal["end"] = "end"


class Stop(Message):
    """The only text that a streaming client sends."""

    type: Literal["stop"]


class Speakers(Message):
    speakers: list[Speaker]


class SpeakerChange(Message):
    type: Literal["speaker"] = "speaker"
    change: Literal["added", "changed", "removed"]
    speaker: Speaker


class RunningStream(Message):
    stream_id: str
    name: str | None
    mode: Literal["live", "file"]
    seconds: float


class Streams(Message):
    streams: list[RunningStream]


Event = Annotated[
    Ready | Decision | Turn | FrameTags | Moved | Stalled | Notice | End | SpeakerChange,
    Field(discriminator="type"),
]


def is_last(event: Message) -> bool:
    """Of its stream."""
    return isinstance(event, End) or (isinstance(event, Notice) and event.type == "error")


class Health(Message):
    status: Literal["ok"] = "ok"
    engine: str
    version: str
    notice: str | None = Field(description="Why `auto` chose the builtin engine, and the remedy.")
    preparing: int = Field(description="Clips that have no voiceprint for this engine yet.")
    history_days: float
    guarded: bool = Field(description="Whether calls need a token.")
    role: Role | None = Field(description="The caller's; null without a token that is needed.")


class Problem(Message):
    """RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
