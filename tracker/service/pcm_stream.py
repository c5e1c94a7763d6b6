"""A stream of PCM bytes. While they may not be what was declared, nobody is named."""

from tracker.audio.format_check import NO_NAMES, FormatCheck
from tracker.audio.pcm import Format, PcmDecoder
from tracker.frontend.rate_check import RateCheck
from tracker.messages import Decision, Notice, Turn
from tracker.service.stream import Stream, StreamEvent
from tracker.units import HOP_SAMPLES, Floats

PcmEvent = StreamEvent | Notice
USUAL_RATES = 8000, 16000, 22050, 24000, 32000, 44100, 48000, 88200, 96000


def _nameless(event: StreamEvent) -> StreamEvent:
    if isinstance(event, Decision):
        return Decision(start=event.start, end=event.end, speech=event.speech, level=event.level)
    if isinstance(event, Turn):
        return Turn(id=event.id, start=event.start, end=event.end, speaker=None, speaker_id=None)
    return event


class PcmStream:
    def __init__(self, stream: Stream, declared: Format) -> None:
        self._stream, self._pipeline, self._declared = stream, stream.pipeline, declared
        self._decoder, self._format_check = PcmDecoder(declared), FormatCheck(declared)
        self._rate_check: RateCheck | None = RateCheck(stream.pipeline.vad)
        self._told_of_rate = False

    @property
    def bytes_to_next_hop(self) -> int:
        return self._decoder.bytes_for(self._samples_to_next_hop)

    @property
    def _samples_to_next_hop(self) -> int:
        return HOP_SAMPLES - self._pipeline.samples % HOP_SAMPLES

    def push(self, data: bytes, last: bool = False) -> list[PcmEvent]:
        data, faults = self._format_check.push(data, last)
        if self._format_check.wrong and self._declared.encoding == "pcm_f32le":
            data = bytes(len(data))  # as floats it would hold NaN, and end the stream
        samples = self._decoder.push(data, last)
        events: list[PcmEvent] = [Notice(type="warning", **fault._asdict()) for fault in faults]
        while self._rate_check and len(samples):
            missing = self._samples_to_next_hop
            events += self._rate_checked(self._rate_check, samples[:missing])
            samples = samples[missing:]
        for hop in self._pipeline.push(samples):
            events += self._vetted(self._stream.events(hop))
        return events

    def finish(self) -> list[PcmEvent]:
        return self._vetted([*self._stream.finish()])

    def _rate_checked(self, check: RateCheck, samples: Floats) -> list[PcmEvent]:
        """Takes at most the rest of a hop."""
        check.add(samples)
        events: list[PcmEvent] = []
        for hop in self._pipeline.push(samples):
            named = bool(hop.talker.match and hop.talker.match.accepted)
            factor = not self._format_check.wrong and check.step(hop.window.frames.speech, named)
            if check.confirmed:
                self._rate_check = None
            if factor and not self._told_of_rate:
                self._told_of_rate = True
                events.append(self._rate_warning(factor))
            events += self._vetted(self._stream.events(hop))
        return events

    def _vetted(self, events: list[StreamEvent]) -> list[PcmEvent]:
        doubtful = self._format_check.wrong or (self._rate_check and self._rate_check.doubtful)
        return [*map(_nameless, events)] if doubtful else [*events]

    def _rate_warning(self, factor: float) -> Notice:
        rate, channels = self._declared.sample_rate, self._declared.channels
        pace, more = ("slow", "more") if factor > 1 else ("fast", "fewer")
        near = [str(usual) for usual in USUAL_RATES if 0.72 < usual / (rate * factor) < 1.15]
        detail = (
            f"The speech is about {max(factor, 1 / factor):.0f} times too {pace}. Its sample_rate "
            f"is probably {' or '.join(near) or round(rate * factor)}, not {rate}"
        )
        if factor > 1 or channels > 1:
            detail += f", or it has {more} channels than {channels}"
        return Notice(type="warning", code="wrong_rate", detail=f"{detail}.{NO_NAMES}")
