"""Each hop's speech, embedded by itself with an engine's quickest extractor."""

from dataclasses import dataclass

from tracker.diarization.centroids import centroid
from tracker.embedding.extractor import Extractor
from tracker.frontend.tagger import PAD_FRAMES
from tracker.frontend.window import Window
from tracker.units import FRAME_RATE, HOP_FRAMES, Floats

EMBEDDED_FRAMES = 32  # the small network was trained on this many
LEAST_SPEECH_FRAMES = 8  # fewer wait for the next hop


@dataclass(frozen=True, slots=True)
class SpokenHop:
    start: int
    end: int
    pause: int  # frames of silence before it
    centroid: Floats  # weighted by the seconds of speech
    power: Floats  # (frames, 80) filterbanks, with a margin around the speech
    speech: Floats  # (frames,) log-odds


class HopEmbedder:
    def __init__(self, extractor: Extractor) -> None:
        self._extractor, self._taken_until, self._spoken_until = extractor, 0, 0

    def __call__(self, window: Window) -> SpokenHop | None:
        """The speech that has come since the last hop that it gave, if there is enough."""
        fresh = window.spoken_since(max(self._taken_until, window.end - 2 * HOP_FRAMES))
        if (frames := sum(end - start for start, end in fresh)) < LEAST_SPEECH_FRAMES:
            return None
        start, end = fresh[0][0], fresh[-1][1]
        context = window.until(min(window.end, end + PAD_FRAMES // 2))
        first = max(0, len(context.logs) - EMBEDDED_FRAMES)
        sums = self._extractor.accumulate(context, first, multithreaded=False)
        own = centroid(self._extractor.embedding(sums), frames / FRAME_RATE)

        since, until = max(self._taken_until, start - PAD_FRAMES), min(window.end, end + PAD_FRAMES)
        kept, pause = slice(since - window.start, until - window.start), start - self._spoken_until
        self._taken_until, self._spoken_until = until, end
        return SpokenHop(
            start, end, pause, own, window.power[kept].copy(), window.frames.speech[kept]
        )
