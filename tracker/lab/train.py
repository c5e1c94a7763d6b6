"""Builds the files in models/, each with a card that says how and from what."""

import json
import textwrap
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from rich.progress import Progress

from tracker import __version__, settings
from tracker.errors import TrackerError
from tracker.features.speech import SpeechDetector
from tracker.gmm.engine import BuiltinEngine
from tracker.lab.corpus import Corpus
from tracker.lab.fit_calibration import fit_calibration
from tracker.lab.held_out import held_out_report
from tracker.lab.recordings import PLACES, SHORTEST_S, Studio, Voice
from tracker.lab.train_detector import train_detector
from tracker.lab.train_mixtures import COMPONENTS, train_mixtures
from tracker.lab.trials import mixed_trials
from tracker.machine import cores
from tracker.neural.cache import load_neural
from tracker.tracking.calibration import Calibration
from tracker.tracking.engine import Engine
from tracker.units import RATE

DETECTOR_UPDATES = 50_000
CALIBRATION_GROUPS = 5000
FEWEST_VOICES = 6


@dataclass(frozen=True)
class Training:
    corpus: Corpus
    out: Path
    effort: float
    credit: str

    def run(self, parts: Sequence[str], models: Path, model_url: str) -> None:
        """Calibration reads the detector and the mixtures in `out`, so they come first."""
        self.out.mkdir(parents=True, exist_ok=True)
        neural = "neural" in parts and load_neural(models, model_url, settings.cache_folder())
        with Progress() as progress:
            if "detector" in parts:
                self._detector(progress)
            if "mixtures" in parts:
                self._mixtures(progress)
            if "builtin" in parts:
                self._calibration(BuiltinEngine(self.out / "mixtures.npz"), progress)
            if neural:
                self._calibration(neural, progress)

    def _detector(self, progress: Progress) -> None:
        updates = round(DETECTOR_UPDATES * self.effort)
        np.savez(self.out / "speech.npz", *train_detector(self.corpus, updates, progress))
        self._card(
            "speech.npz",
            "detector",
            f"The speech detector: a dilated convolutional network, fitted in {updates:,} updates. "
            "Speech was changed in speed and colour, placed in generated rooms, and mixed with the "
            "noises and with generated music, cries, coughs, clatter, engines and babble. The "
            "labels are automatic: speech is "
            "the frames within 25 dB of a clean recording's loud ones.",
        )

    def _mixtures(self, progress: Progress) -> None:
        mixtures = train_mixtures(self.corpus, progress)
        np.savez(self.out / "mixtures.npz", allow_pickle=False, **mixtures)
        self._card(
            "mixtures.npz",
            "mixtures",
            f"The builtin engine's background mixtures: {COMPONENTS['high']} diagonal Gaussians "
            f"for high-energy frames and {COMPONENTS['low']} for low, fitted by EM to the cepstra "
            "of 5 s from each speaker, both clean and in noise. With them, the directions in which "
            "noise, rooms and a narrow band move the adapted means most, which scoring leaves out.",
        )

    def _calibration(self, engine: Engine, progress: Progress) -> None:
        rng, path = np.random.default_rng(0), self.out / f"{engine.name}.json"
        voices = self._record(engine, progress)
        # Second sessions are too rare to spare.
        spare = {at for at, voice in enumerate(voices) if at % 3 == 0 and not voice.two_sessions}
        held_out = [voices[at] for at in sorted(spare)]
        fitted_on = [voice for at, voice in enumerate(voices) if at not in spare]
        task = progress.add_task(f"Calibrating the {engine.name} engine", total=2)
        trials = mixed_trials(engine, fitted_on, round(CALIBRATION_GROUPS * self.effort), rng)
        fitted = fit_calibration(engine, trials, [h for voice in fitted_on for h in voice.halves])
        path.write_text(json.dumps(fitted, indent=1) + "\n")
        progress.advance(task)
        report = held_out_report(engine, Calibration.load(path), held_out, self.effort)
        progress.advance(task)
        self._card(
            path.name,
            engine.name,
            f"The {engine.name} engine's calibration constants, from {len(trials):,} simulated "
            f"trials of {len(fitted_on)} speakers. It holds no embeddings and no network weights.",
            f"## On the {len(held_out)} speakers left out of the fit\n\n{report}",
        )

    def _record(self, engine: Engine, progress: Progress) -> list[Voice]:
        everyone, rng = self.corpus.speakers.items(), np.random.default_rng(0)
        able = {name: clips for name, clips in everyone if max(map(len, clips)) > SHORTEST_S * RATE}
        if len(able) < FEWEST_VOICES:
            raise TrackerError(
                "no_data",
                f"Calibration needs {FEWEST_VOICES} speakers with a recording of over "
                f"{SHORTEST_S} s, and there are {len(able)}.",
            )
        detector = SpeechDetector.load(self.out / "speech.npz")
        studio = Studio(engine, detector, [self.corpus.place(rng) for _ in range(PLACES)])
        with ThreadPoolExecutor(cores()) as pool:
            voices = pool.map(studio.record, count(), able, able.values())
            return list(progress.track(voices, len(able), description="Simulating recordings"))

    def _card(self, file: str, part: str, method: str, *sections: str) -> None:
        hours = sum(map(len, self.corpus.clips())) / RATE / 3600
        minutes = sum(map(len, self.corpus.noises)) / RATE / 60
        data = (
            f"Made by `tracker train SPEECH NOISE --only {part} --effort {self.effort:g}` (version "
            f"{__version__}) from {len(self.corpus.speakers)} speakers ({hours:.1f} h) and "
            f"{len(self.corpus.noises)} noises ({minutes:.0f} min)."
        )
        wrapped = [textwrap.fill(text, 100) for text in (method, data, self.credit) if text]
        card = "\n\n".join([f"# {file}", *wrapped, *sections]) + "\n"
        (self.out / file).with_suffix(".md").write_text(card, encoding="utf-8")
