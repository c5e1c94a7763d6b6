"""The Python API, on which the command line and the server stand too."""

import math
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Self

from tracker import settings
from tracker.assets import MODELS
from tracker.audio.decode import Audio, file_name
from tracker.engines import load_engine, new_follower
from tracker.errors import TrackerError
from tracker.features.clip import find_speech
from tracker.features.speech import SpeechDetector
from tracker.messages import Decision, Risks, Speaker
from tracker.neural.overlap import OverlapDetector
from tracker.store.database import Database
from tracker.store.names import checked_id, unknown_speaker
from tracker.store.registry import Registry
from tracker.store.store import Store
from tracker.tracking.calibration import Calibration
from tracker.tracking.channels import one_voice
from tracker.tracking.checks import Checker, Checks
from tracker.tracking.enrolment import Clip, assess, check_same_person, entry_of
from tracker.tracking.recording import follow_recording
from tracker.tracking.risks import risks
from tracker.tracking.roster import Roster
from tracker.tracking.stream import Stream, StreamEvent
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
        engine: settings.EngineChoice = "auto",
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
        folder = Path(models or settings.models_folder())
        with _LOADING:
            self.engine, self.notice = load_engine(engine, folder, model_url)
            self._detector, overlap = SpeechDetector.load(), OverlapDetector()
        calibration = Calibration.load(MODELS / f"{self.engine.name}.json", self.engine)
        self._checker = Checker(Checks.load(MODELS, self.engine), self.engine, overlap)
        nobody = Roster(self.engine, calibration, false_accepts, names={}, entries={})
        self.registry = Registry(self.database, nobody, self._detector)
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
        pieces, end = find_speech(samples, self._detector).pieces, len(samples) / RATE
        if not pieces:
            return Decision(start=0, end=end, speech=False)
        return self.registry.roster.judge(self.engine.hear_all(pieces)).decision(0, end)

    def stream(self, speakers: Collection[str] | None = None) -> Stream:
        """A stream to push 16 kHz mono samples into. `speakers` narrows it to some ids."""
        if self._prepare:
            self._refresh()
        if isinstance(speakers, str | Speaker):
            raise TrackerError("bad_parameter", "Give `speakers` as a list of ids.")
        ids = None if speakers is None else set(map(checked_id, speakers))
        for speaker_id in (ids or set()) - self.registry.speakers.keys():
            raise unknown_speaker(speaker_id)
        return Stream(self.registry.view(ids), new_follower(self.engine), self._detector)

    def track(
        self, audio: Audio, channel: int | None = None, *, limit_s: float = math.inf
    ) -> Iterator[StreamEvent]:
        """A recording's decisions and turns. A file is read as it goes, and may be any length."""
        return follow_recording(audio, channel, self.follow, self._detector, limit_s)

    def follow(self, source: Iterable[Floats]) -> Iterator[StreamEvent]:
        """The same for blocks of 16 kHz mono samples, such as a microphone's."""
        stream = self.stream()
        for block in source:
            self._refresh()
            yield from stream.push(block)
        yield from stream.finish()

    def _one_voice(self, audio: Audio, channel: int | None) -> Floats:
        return one_voice(audio, self._limits.clip_s, channel, self._detector)

    def _assess(
        self, audio: Sequence[Audio], owner: Speaker | None, force: bool, channel: int | None
    ) -> list[Clip]:
        """For the speaker `owner`, or for a new one, whose first clip says who they are."""
        if not audio:
            raise TrackerError("bad_parameter", "Give at least one clip.")
        self.store.check_room(len(audio) + (len(owner.samples) if owner else 0))
        roster, clips, seconds = self.registry.roster, list[Clip](), 0.0
        others = roster.without(owner.id) if owner else roster
        for number, one in enumerate(audio, 1):
            try:
                samples = self._one_voice(one, channel)
                if (seconds := seconds + len(samples) / RATE) > (most_s := self._limits.clip_s):
                    raise TrackerError("too_long", f"The clips are longer than {most_s} s in all.")
                clip = assess(samples, others, self._detector, self._checker, force)
                if owner and not force:
                    known = roster.entries.get(owner.id)
                    check_same_person(clip, known, owner.name, self._checker)
                elif clips and not force:
                    known = entry_of(self.engine, [earlier.voiceprint for earlier in clips])
                    check_same_person(clip, known, "those before it", self._checker)
                clips.append(clip)
            except TrackerError as error:
                which = ", ".join(
                    filter(None, [f"Clip {number}" * (len(audio) > 1), file_name(one)])
                )
                detail = f"{which}: {error.detail}" if which else error.detail
                raise TrackerError(error.code, detail) from None
        return clips
