"""The Python API, on which the command line and the server stand too."""

import math
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Self

from tracker import settings
from tracker.advice import FOR_FLAW
from tracker.audio.decode import Audio, file_name
from tracker.diarization.config import DiarizerConfig
from tracker.embedding.statistics import total
from tracker.engines.loading import load_engine
from tracker.enrolment.assessment import Assessment, assess
from tracker.enrolment.checks import Checker, Checks
from tracker.enrolment.overlap import OverlapDetector
from tracker.errors import TrackerError
from tracker.frontend.clip import find_speech
from tracker.frontend.vad import VoiceActivityDetector
from tracker.messages import Decision, Risks, Speaker
from tracker.pipeline import Pipeline
from tracker.scoring.calibration import Calibration
from tracker.scoring.gallery import Entry
from tracker.scoring.roster import Roster
from tracker.service.clips import one_voice
from tracker.service.recording import follow_recording
from tracker.service.registry import Registry
from tracker.service.risks import risks
from tracker.service.stream import Stream, StreamEvent, decision
from tracker.store.database import Database
from tracker.store.names import checked_id, unknown_speaker
from tracker.store.store import Clip, Store
from tracker.units import RATE, Floats

# numpy parses a file's header with `ast`, which Python 3.11 cannot run on two threads at once.
_LOADING = threading.Lock()


class Tracker:
    """Enrols people and says who is talking. Threads may share one."""

    def __init__(
        self,
        data: str | PathLike[str] | None = None,
        *,
        database: str | None = None,
        engine: str | Path = "auto",
        models: str | PathLike[str] | None = None,
        model_url: str = settings.MODEL_URL,
        false_accepts: float = settings.FALSE_ACCEPTS,
        limits: settings.Limits = settings.LIMITS,
        prepare: bool = True,
    ) -> None:
        """Without `prepare`, the caller keeps the streams' roster up with `registry.prepare()`."""
        if not 0 < false_accepts <= 0.5:
            raise TrackerError(
                "bad_parameter",
                f"False accepts must be a share above 0 and at most 0.5, not {false_accepts:g}. "
                "For 2%, give 0.02.",
            )
        self.database = Database(Path(data or settings.data_folder()), database)
        self.store = Store(self.database, limits)
        self._limits, self._prepare = limits, prepare
        with _LOADING:
            self.engine, self.notice = load_engine(
                engine, Path(models) if models else None, model_url
            )
            self._vad, overlap = VoiceActivityDetector.load(), OverlapDetector()
        self._checker = Checker(Checks.of(self.engine), self.engine, overlap)
        self._diarizer = DiarizerConfig(**self.engine.manifest.diarizer)
        nobody = Roster(self.engine, Calibration.of(self.engine), false_accepts)
        self.registry = Registry(self.database, nobody, self._vad)
        self._refresh: Callable[[], None] = (
            self.registry.prepare if prepare else self.registry.refresh
        )
        self._refresh()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def speakers(self) -> list[Speaker]:
        self._refresh()
        return list(self.registry.speakers.values())

    def speaker(self, speaker_id: str) -> Speaker:
        self._refresh()
        if speaker := self.registry.speakers.get(checked_id(speaker_id)):
            return speaker
        raise unknown_speaker(speaker_id)

    def enroll(
        self, name: str, *audio: Audio, force: bool = False, channel: int | None = None
    ) -> Speaker:
        """Adds a person, from clips of them alone. If any clip is refused, nothing is stored.

        Clips that seem to hold more than one person take `force`.
        """
        self.store.check_name(name)
        self._refresh()
        clips = self._assess(audio, None, force, channel)
        return self.speaker(self.store.add_speaker(name, clips, self.engine.version))

    def add_samples(
        self, speaker_id: str, *audio: Audio, force: bool = False, channel: int | None = None
    ) -> Speaker:
        """Adds clips to a speaker. One that seems to hold somebody else takes `force`."""
        speaker = self.speaker(speaker_id)
        self.registry.prepare({sample.id for sample in speaker.samples})
        clips = self._assess(audio, speaker, force, channel)
        self.store.add_clips(speaker_id, clips, self.engine.version)
        return self.speaker(speaker_id)

    def remove_sample(self, speaker_id: str, sample_id: str) -> Speaker:
        self.store.remove_clip(self.speaker(speaker_id).id, checked_id(sample_id))
        return self.speaker(speaker_id)

    def rename(self, speaker_id: str, name: str) -> Speaker:
        self.store.rename(self.speaker(speaker_id).id, name)
        return self.speaker(speaker_id)

    def remove(self, speaker_id: str) -> None:
        self.store.remove(self.speaker(speaker_id).id)
        self._refresh()

    def voices(self) -> Risks:
        """Who may be mixed up with whom, and who is hard to recognise."""
        self._refresh()
        return risks(self.registry.roster)

    def identify(self, audio: Audio, channel: int | None = None) -> Decision:
        """One decision on a whole clip of one voice."""
        samples = self._one_voice(audio, channel)
        self._refresh()
        pieces = find_speech(samples, self._vad).pieces
        match = self.registry.roster.match(self.engine.clip_statistics(pieces)) if pieces else None
        return decision(0, len(samples) / RATE, match)

    def stream(self, speakers: Collection[str] | None = None) -> Stream:
        """A stream to push 16 kHz mono samples into. `speakers` narrows it to some ids."""
        if self._prepare:
            self._refresh()
        if isinstance(speakers, str | Speaker):
            raise TrackerError("bad_parameter", "Give `speakers` as a list of ids.")
        ids = None if speakers is None else set(map(checked_id, speakers))
        for speaker_id in (ids or set()) - self.registry.speakers.keys():
            raise unknown_speaker(speaker_id)
        return Stream(Pipeline(self.registry.view(ids), self._diarizer, self._vad))

    def track(
        self, audio: Audio, channel: int | None = None, *, limit_s: float = math.inf
    ) -> Iterator[StreamEvent]:
        """A recording's decisions and turns. A file is read as it goes, and may be any length."""
        return follow_recording(audio, channel, self.follow, self._vad, limit_s)

    def follow(self, source: Iterable[Floats]) -> Iterator[StreamEvent]:
        """The same for blocks of 16 kHz mono samples, such as a microphone's."""
        stream = self.stream()
        for block in source:
            self._refresh()
            yield from stream.push(block)
        yield from stream.finish()

    def _one_voice(self, audio: Audio, channel: int | None) -> Floats:
        return one_voice(audio, self._limits.clip_s, channel, self._vad)

    def _assess(
        self, audio: Sequence[Audio], owner: Speaker | None, force: bool, channel: int | None
    ) -> list[Clip]:
        """For the speaker `owner`, or for a new one, whose first clip says who they are."""
        if not audio:
            raise TrackerError("bad_parameter", "Give at least one clip.")
        self.store.check_room(len(audio) + (len(owner.samples) if owner else 0))
        roster, clips, seconds = self.registry.roster, list[Assessment](), 0.0
        others = roster.without(owner.id) if owner else roster
        for number, one in enumerate(audio, 1):
            try:
                samples = self._one_voice(one, channel)
                if (seconds := seconds + len(samples) / RATE) > (most_s := self._limits.clip_s):
                    raise TrackerError("too_long", f"The clips are longer than {most_s} s in all.")
                clip = assess(samples, others, self._vad, self._checker, force)
                if owner and not force:
                    self._check_same_person(clip, roster.entries.get(owner.id), owner.name)
                elif clips and not force:
                    known = Entry.of(self.engine, total([earlier.voiceprint for earlier in clips]))
                    self._check_same_person(clip, known, "those before it")
                clips.append(clip)
            except TrackerError as error:
                which = ", ".join(
                    filter(None, [f"Clip {number}" * (len(audio) > 1), file_name(one)])
                )
                detail = f"{which}: {error.detail}" if which else error.detail
                raise TrackerError(error.code, detail) from None
        return [
            Clip(c.samples, c.speech_seconds, [FOR_FLAW[f] for f in c.flaws], c.voiceprint.packed())
            for c in clips
        ]

    def _check_same_person(self, clip: Assessment, person: Entry | None, who: str) -> None:
        """`who` names that `person` in the refusal. None has no usable clip to compare with."""
        if not (
            person and self._checker.same_speaker(person, Entry.of(self.engine, clip.voiceprint))
        ):
            raise TrackerError(
                "different_voice",
                f"The clip does not sound like {who}, and may be somebody else. "
                "If it is the same person, give `force`.",
            )
