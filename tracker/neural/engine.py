"""CAM++ voiceprints, each with copies of the voice in noise, in rooms and on the phone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tracker.features.clip import Piece
from tracker.features.tagger import FAINT_SPEECH, Frames
from tracker.neural.copies import COPIES, WIDE_COPIES
from tracker.neural.embedder import SIZE, Embedder
from tracker.neural.whitener import Whitener
from tracker.tracking.engine import Comparison, Engine, Heard, unit
from tracker.units import FRAME_RATE, Floats, Places

PIECES_PER_COPY = 3
NEAREST_OTHERS = 20
OWN_CENTRING, OWN_WHITENING, FEW_SPEAKERS = 0.9, 0.6, 4
_WIDE = 1 + len(WIDE_COPIES)


class NeuralEngine(Engine):
    name = "neural"
    crosses_bandwidths = True
    similarity_names = (
        "clean", "wide", "narrow", "whitened_clean", "best_copy", "among_enrolled",
        "cohort", "its_cohort", "its_spread",
    )  # fmt: skip

    def __init__(self, built: Mapping[str, Floats], version: str) -> None:
        """`built` is what `tracker.neural.build` made."""
        self.version = version
        self._embed = Embedder(built["model"].tobytes(), built["projection"], built["bias"])
        self._whitened = Whitener(built["centre"], built["whitening"])
        self._cohort = built["cohort"]

    def measure(self, frames: Frames, start: int, hurry: bool) -> Floats:
        # A short window's own mean would take its vowels out along with the microphone.
        spoken = frames.speech > FAINT_SPEECH
        spoken[start:] = True
        centred = frames.logs[start:] - frames.logs[spoken].mean(axis=0)
        return unit(self._embed(centred, hurry)) * (len(centred) / FRAME_RATE)

    def voiceprint(self, pieces: Sequence[Piece], heard: Heard) -> Heard:
        rng, rows = np.random.default_rng(0), [unit(heard.voice)]
        for degrade in COPIES:
            chosen = rng.permutation(len(pieces))[:PIECES_PER_COPY]
            copies = [self._embed.of_samples(degrade(pieces[at].samples, rng)) for at in chosen]
            rows.append(unit(unit(np.array(copies)).sum(axis=0)))
        return replace(heard, voice=heard.seconds * np.concatenate(rows))

    def key(self, voice: Floats) -> Floats:
        return self._whitened(unit(voice))

    def template(self, voiceprint: Heard) -> tuple[Floats, Floats]:
        copies = unit(voiceprint.voice.reshape(-1, SIZE))
        return self._whitened(copies.mean(axis=0)), copies

    def comparison(self, templates: Sequence[Floats]) -> Comparison:
        copies = np.array(templates)  # (speakers, copies, 192)
        middles = copies.mean(axis=1)
        wide, narrow = copies[:, :_WIDE].sum(axis=1), copies[:, _WIDE:].sum(axis=1)
        plain = unit(np.stack([copies[:, 0], wide, narrow], axis=1))
        whitened = self._whitened(copies)
        traits = np.stack([self._commonness(unit(middles)), 1 - np.linalg.norm(middles, axis=1)], 1)
        # A second view, learnt from these very speakers, and the gentler the fewer they are.
        trust = len(copies) / (len(copies) + FEW_SPEAKERS)
        own = Whitener.of(copies, trust * OWN_CENTRING, trust * OWN_WHITENING)
        own_keys = own(middles)

        def compare(voice: Floats, key: Floats, speakers: Places) -> Floats:
            voice = unit(voice)
            each_copy = whitened[speakers] @ key
            likeness = np.empty((len(speakers), len(self.similarity_names)), np.float32)
            likeness[:, :3] = plain[speakers] @ voice
            likeness[:, 3] = each_copy[:, 0]
            likeness[:, 4] = each_copy.max(axis=1)
            likeness[:, 5] = own_keys[speakers] @ own(voice)
            likeness[:, 6] = self._commonness(voice)
            likeness[:, 7:] = traits[speakers]
            return likeness

        return compare

    def _commonness(self, voices: Floats) -> Floats:
        """Noise makes all voices alike. This much, judging by voices that are nobody's."""
        nearest = np.sort(voices @ self._cohort.T)[..., -NEAREST_OTHERS:]
        mean: Floats = nearest.sum(axis=-1) / NEAREST_OTHERS
        return mean
