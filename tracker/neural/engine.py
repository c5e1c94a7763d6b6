"""CAM++ voiceprints, each with copies of the voice in noise, in rooms and on the phone."""

from collections.abc import Mapping, Sequence

import numpy as np

from tracker.features.clip import Piece
from tracker.features.tagger import FAINT_SPEECH, Frames
from tracker.neural.copies import COPIES, WIDE_COPIES
from tracker.neural.embedder import SIZE, Embedder
from tracker.tracking.engine import Engine, Heard, unit
from tracker.units import FRAME_RATE, Floats

PIECES_PER_COPY = 3
NEAREST_OTHERS = 20
_WIDE = 1 + len(WIDE_COPIES)


class NeuralEngine(Engine):
    name = "neural"
    similarity_names = (
        "clean",
        "wide",
        "narrow",
        "best_copy",
        "cohort",
        "its_cohort",
        "its_spread",
    )

    def __init__(self, built: Mapping[str, Floats], version: str) -> None:
        """`built` is what `tracker.neural.build` made."""
        self.version = version
        self._embed = Embedder(built["model"].tobytes(), built["projection"], built["bias"])
        self._centre, self._whitening = built["centre"], built["whitening"]
        self._cohort = built["cohort"]

    def measure(self, frames: Frames, start: int) -> Floats:
        # A short window's own mean would take its vowels out along with the microphone.
        spoken = frames.speech > FAINT_SPEECH
        spoken[start:] = True
        centred = frames.logs[start:] - frames.logs[spoken].mean(axis=0)
        return unit(self._embed(centred)) * (len(centred) / FRAME_RATE)

    def voiceprint(self, pieces: Sequence[Piece], heard: Heard) -> Heard:
        rng, rows = np.random.default_rng(0), [unit(heard.voice)]
        for degrade in COPIES:
            chosen = rng.permutation(len(pieces))[:PIECES_PER_COPY]
            copies = [self._embed.of_samples(degrade(pieces[at].samples, rng)) for at in chosen]
            rows.append(unit(unit(np.array(copies)).sum(axis=0)))
        return Heard(heard.seconds, heard.spectra, heard.seconds * np.concatenate(rows))

    def key(self, voice: Floats) -> Floats:
        return unit((unit(voice) - self._centre) @ self._whitening)

    def template(self, voiceprint: Heard) -> tuple[Floats, Floats]:
        """Rows: the wide and the narrow copies' means, every copy, and two numbers."""
        copies = unit(voiceprint.voice.reshape(-1, SIZE))
        means = unit(np.array([copies[:_WIDE].sum(axis=0), copies[_WIDE:].sum(axis=0)]))
        middle, numbers = copies.mean(axis=0), np.zeros(SIZE, np.float32)
        numbers[:2] = self._commonness(unit(middle)), 1 - np.linalg.norm(middle)
        return self.key(middle), np.vstack([means, copies, numbers])

    def compare(self, voice: Floats, templates: Floats) -> Floats:
        voice = unit(voice)
        cosines = templates[:, :-1] @ voice
        likeness = np.empty((len(templates), len(self.similarity_names)), np.float32)
        likeness[:, :3] = cosines[:, (2, 0, 1)]
        likeness[:, 3] = cosines[:, 2:].max(axis=1)
        likeness[:, 4] = self._commonness(voice)
        likeness[:, 5:] = templates[:, -1, :2]
        return likeness

    def _commonness(self, voice: Floats) -> float:
        """Noise makes all voices alike. This much, judging by voices that are nobody's."""
        return float(np.sort(self._cohort @ voice)[-NEAREST_OTHERS:].sum()) / NEAREST_OTHERS
