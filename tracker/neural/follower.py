"""Follows a conversation with short, rare runs of the network."""

from dataclasses import dataclass

from tracker.tracking.activity import Window
from tracker.tracking.engine import Heard
from tracker.tracking.follower import Talker
from tracker.tracking.roster import Roster
from tracker.tracking.voices import Voice
from tracker.units import HOP_FRAMES

# In frames:
LISTEN = 75  # one run of the network
FIRST_LISTEN = 35  # of speech after a pause, before it is worth a run
OPENING = 100  # after a pause, each run takes in all the speech again, up to this much
SURE_STRIDE, UNSURE_STRIDE, SPARING_STRIDE = 40, 20, 145  # new speech between runs
PAUSE = 10
LONG_PAUSE = 100  # after which the last name is not kept up until the next run
MARGIN = 5
# As log-odds:
STAY, STAY_AFTER_PAUSE, STAY_AFTER_LONG_PAUSE = 2.0, 0.5, -1.5
KNOWN_VOICE = 0.0  # of a voice that was heard before, against a new one
SURE = 3.0

WORTH_KEEPING_S = 0.8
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
    odds = [(KNOWN_VOICE + voice.odds_of_being(v, enrolled), number) for number, v in among.items()]
    return max([(0.0, None), *odds], key=lambda option: option[0])


def _advance(
    talk: Talk | None, heard: Heard, new: float, start: int, stay: float, roster: Roster
) -> Talk:
    """Takes in what was `heard` from frame `start`, of which a share is `new`."""
    latest, voices, sure = Voice.of(heard, roster), {}, False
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


class VoiceFollower:
    def __init__(self) -> None:
        self._talk: Talk | None = None
        self._heard_until = 0
        # The last pause: the talk before it, where speech began again, and the odds of no change.
        self._opening: tuple[Talk | None, int, float] = None, 0, 0

    def step(self, window: Window, roster: Roster, sparing: bool) -> Talker | None:
        fresh = window.spoken_since(self._heard_until)
        amount, until = sum(end - start for start, end in fresh), window.speech[-1][1]
        ends = [self._heard_until, *(end for _, end in fresh)]
        pauses = [(start - end, start) for end, (start, _) in zip(ends, fresh, strict=False)]
        pause, onset = max(pauses, default=(0, 0))
        stride = SURE_STRIDE if self._talk and self._talk.sure else UNSURE_STRIDE
        if self._talk and pause < LONG_PAUSE:
            waiting = until - onset < FIRST_LISTEN if pause >= PAUSE else amount < stride
            if waiting or (sparing and window.end - self._heard_until < SPARING_STRIDE):
                return None
        if pause >= PAUSE or not self._talk:
            length = min(1, pause / LONG_PAUSE)
            stay = STAY_AFTER_PAUSE + length * (STAY_AFTER_LONG_PAUSE - STAY_AFTER_PAUSE)
            self._opening = self._talk, onset, stay

        end = min(window.end, until + MARGIN)
        before, onset, stay = self._opening
        if end - onset <= OPENING:
            start, new = max(window.start, min(onset - MARGIN, end - HOP_FRAMES)), 1.0
        else:
            before, stay, start = self._talk, STAY, max(window.start, end - LISTEN)
            new, onset = min(1, (end - self._heard_until) / (end - start)), start
        heard = roster.engine.hear(window.until(end), start - window.start)
        self._talk = talk = _advance(before, heard, new, onset, stay, roster)
        self._heard_until = until
        return Talker(talk.since, talk.number, talk.voice.heard, talk.voice.opinion)
