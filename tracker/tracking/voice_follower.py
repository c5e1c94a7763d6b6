"""Follows a conversation with short, rare runs of the network."""

from dataclasses import dataclass, replace

from tracker.tracking.activity import Window
from tracker.tracking.engine import Heard
from tracker.tracking.follower import Talker
from tracker.tracking.roster import Roster
from tracker.tracking.voices import Voice
from tracker.units import HOP_FRAMES

# Tuned on conversations simulated from the training voices. In frames:
LISTEN = 70  # a short run of the network
FIRST_LISTEN = 33  # of speech after a pause, before it is worth a run
OPENING = 125  # after a pause, each run takes in all the speech again, up to this much
CONFIRM = 115  # heard in short runs, before a long one may go over it again
SURE_STRIDE, UNSURE_STRIDE, SPARING_STRIDE = 40, 5, 145  # new speech between runs
PAUSE = 10
LONG_PAUSE = 100  # after which the last name is not kept up until the next run
MARGIN = 5
# In log-odds:
STAY, STAY_AFTER_PAUSE = 3.0, 0.5  # that the voice has not changed
PAUSE_DOUBT = 2.0  # taken off that by a long pause
SURE = 6  # of a change or of none
DOUBT_LOW, DOUBT_HIGH = -6, 4  # scores between which a name is worth a long run

WORTH_KEEPING_S = 1.2
MOST_VOICES = 16


@dataclass(frozen=True, slots=True)
class Talk:
    """The conversation so far. It is never changed, so a guess can be taken back."""

    voices: dict[int, Voice]  # from earlier stretches, least recent first
    since: int  # the current stretch's first frame
    stretch: Heard
    number: int  # which voice the stretch is; a new one is numbered by its first frame
    voice: Voice  # all that it has said, with the stretch
    sure: bool


def _likeliest(voice: Voice, among: dict[int, Voice], roster: Roster) -> tuple[float, int | None]:
    """The odds and number of the voice that this most likely is; None is a new one."""
    enrolled = len(roster.entries)
    odds = [(voice.odds_of_being(v, enrolled), number) for number, v in among.items()]
    return max([(0.0, None), *odds], key=lambda option: option[0])


def _advance(
    talk: Talk | None, heard: Heard, new: float, start: int, stay: float, roster: Roster
) -> Talk:
    """Takes in what was `heard` from frame `start`, of which a share is `new`."""
    latest, voices, sure = Voice.of(heard, roster), {}, True  # a first voice is no change
    stretch, since = latest, start
    if talk:
        others = {number: voice for number, voice in talk.voices.items() if number != talk.number}
        staying = stay + latest.odds_of_being(talk.voice, len(roster.entries))
        leaving, _ = _likeliest(latest, others, roster)
        voices, sure = talk.voices, abs(staying - leaving) > SURE
        if staying > leaving:
            stretch, since = Voice.of(talk.stretch + heard * new, roster), talk.since
        elif talk.stretch.seconds >= WORTH_KEEPING_S:
            voices = dict([*others.items(), (talk.number, talk.voice)][-MOST_VOICES:])
    _, number = _likeliest(stretch, voices, roster)
    if number is None:
        return Talk(voices, since, stretch.heard, since, stretch, sure)
    voice = Voice.of(voices[number].heard + stretch.heard, roster)
    return Talk(voices, since, stretch.heard, number, voice, sure)


@dataclass(frozen=True, slots=True)
class Mark:
    """A place to listen again from, with more audio than there was at first."""

    talk: Talk | None  # before it
    frame: int
    stay: float  # the odds that the voice did not change here


class VoiceFollower:
    """Short runs notice changes soon. A long one names a voice better, and is spent on that."""

    def __init__(self) -> None:
        self._talk: Talk | None = None
        self._heard_until = 0
        self._pause = self._unconfirmed = Mark(None, 0, 0)

    def step(self, window: Window, roster: Roster, sparing: bool) -> Talker | None:
        until = window.speech[-1][1]
        pause, onset, spoken = _news(window, self._heard_until)
        if self._talk and pause < LONG_PAUSE:
            stride = SURE_STRIDE if self._talk.sure else UNSURE_STRIDE
            waiting = until - onset < FIRST_LISTEN if pause >= PAUSE else spoken < stride
            if waiting or (sparing and window.end - self._heard_until < SPARING_STRIDE):
                return None
        if pause >= PAUSE or not self._talk:
            stay = STAY_AFTER_PAUSE - PAUSE_DOUBT * min(1, pause / LONG_PAUSE)
            self._pause = Mark(self._talk, onset, stay)

        end = min(window.end, until + MARGIN)
        mark, new = self._pause, 1.0
        if end - mark.frame > OPENING:
            mark, new = Mark(self._talk, end - LISTEN, STAY), (end - self._heard_until) / LISTEN
        talk = _listen(mark, window, end, min(1, new), roster)
        if not self._talk or talk.since != self._talk.since:
            self._unconfirmed = mark if talk.since == mark.frame else Mark(talk, end, STAY)
        elif end - self._unconfirmed.frame >= CONFIRM:
            if _in_doubt(talk.voice) and not sparing:
                # Reaching back over what is confirmed already makes for a longer, better window.
                mark, start = self._unconfirmed, max(talk.since, window.start)
                new = min(1, (end - mark.frame) / (end - start))
                mark = replace(mark, frame=min(start, mark.frame))
                talk = _listen(mark, window, end, new, roster)
            self._pause = Mark(None, -OPENING, 0)
            self._unconfirmed = Mark(talk, end, STAY)
        self._talk, self._heard_until = talk, until
        voice = talk.voice
        return Talker(talk.since, talk.number, voice.heard, voice.key, voice.opinion)


def _news(window: Window, since: int) -> tuple[int, int, int]:
    """From frame `since` on: the longest pause, where it ended, and how much was said."""
    fresh = window.spoken_since(since)
    ends = [since, *(end for _, end in fresh)]
    pauses = [(start - end, start) for end, (start, _) in zip(ends, fresh, strict=False)]
    return *max(pauses, default=(0, 0)), sum(end - start for start, end in fresh)


def _listen(mark: Mark, window: Window, end: int, new: float, roster: Roster) -> Talk:
    start = max(window.start, min(mark.frame - MARGIN, end - HOP_FRAMES))
    heard = roster.engine.hear(window.until(end), start - window.start)
    return _advance(mark.talk, heard, new, mark.frame, mark.stay, roster)


def _in_doubt(voice: Voice) -> bool:
    score = voice.opinion.score
    return score is not None and DOUBT_LOW < score < DOUBT_HIGH
