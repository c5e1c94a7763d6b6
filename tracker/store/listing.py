"""Speakers as the store lists them: plain rows, which are cheap to read and to compare."""

from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from tracker.advice import speaker_advice
from tracker.messages import Advice, Sample, Speaker

_ADVICE = TypeAdapter(list[Advice])


class ListedClip(NamedTuple):
    id: str
    speech_seconds: float
    advice_json: str

    def advice(self) -> list[Advice] | None:
        """None if it is damaged."""
        try:
            return _ADVICE.validate_json(self.advice_json)
        except ValidationError:
            return None


class Listing(NamedTuple):
    id: str
    name: str
    clips: list[ListedClip]

    def speaker(self) -> Speaker:
        own = [
            Sample(id=clip.id, speech_seconds=clip.speech_seconds, advice=clip.advice() or [])
            for clip in self.clips
        ]
        return Speaker(
            id=self.id,
            name=self.name,
            speech_seconds=round(sum(clip.speech_seconds for clip in own), 2),
            advice=speaker_advice(own),
            samples=own,
        )
