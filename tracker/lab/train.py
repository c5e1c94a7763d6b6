"""Builds the files in models/, each with a card that says how and from what."""

import json
import textwrap
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from rich.progress import Progress

from tracker import __version__
from tracker.engines import builtin_engine, neural_engine
from tracker.errors import TrackerError
from tracker.features.speech import SpeechDetector
from tracker.lab.corpus import SHORTEST_S, Corpus
from tracker.lab.enrolment_trials import Simulation
from tracker.lab.fit_calibration import CAUTION, fit_calibration
from tracker.lab.fit_checks import fit_checks
from tracker.lab.fit_confusion import fit_confusion
from tracker.lab.held_out import held_out_report
from tracker.lab.long.panel import fit_panel
from tracker.lab.long.recordings import cohort, trials
from tracker.lab.long.transcript import transcripts
from tracker.lab.recordings import PLACES, Studio, Voice
from tracker.lab.train_detector import train_detector
from tracker.lab.train_mixtures import COMPONENTS, train_mixtures
from tracker.lab.trials import mixed_trials
from tracker.machine import cores
from tracker.neural import checkpoint
from tracker.neural.backend import with_backend
from tracker.neural.ear import uncentred
from tracker.neural.overlap import OverlapDetector
from tracker.tracking.calibration import Calibration
from tracker.tracking.engine import Engine
from tracker.units import RATE

DETECTOR_UPDATES, NETWORK_UPDATES, OVERLAP_UPDATES = 50_000, 12_000, 2000
TOWNS, CALIBRATION_GROUPS = 3, 3000
CLIPS, FEWEST_CLIPS = 3000, 60
FEWEST_VOICES = 6


@dataclass(frozen=True)
class Training:
    corpus: Corpus
    out: Path
    effort: float
    credit: str
    recogniser: str

    def run(self, parts: Sequence[str], models: Path, model_url: str) -> None:
        """Calibration reads the other models in `out`, so they come first."""
        self._check(parts, models, model_url)
        self.out.mkdir(parents=True, exist_ok=True)
        fitting, calibrating = (replace(self, corpus=part) for part in self.corpus.split())
        with Progress() as progress:
            if "detector" in parts:
                self._detector(progress)
            if "mixtures" in parts:
                fitting._mixtures(progress)
            if "network" in parts:
                fitting._network(progress)
            if "overlap" in parts:
                fitting._overlap(progress)
            if "builtin" in parts:
                calibrating._calibration(builtin_engine(self.out), progress)
            if "builtin-enrolment" in parts:
                calibrating._checks(builtin_engine(self.out), progress)
            if "neural" in parts:
                calibrating._calibration(neural_engine(models, model_url, self.out), progress)
            if "neural-enrolment" in parts:
                calibrating._checks(neural_engine(models, model_url, self.out), progress)
            if "long" in parts:
                engines = builtin_engine(self.out), neural_engine(models, model_url, self.out)
                self._long(engines, progress)

    def _check(self, parts: Sequence[str], models: Path, model_url: str) -> None:
        """Whatever is lacking should be said now, not an hour on."""
        if {"network", "overlap"} & set(parts) and not find_spec("torch"):
            raise TrackerError("no_torch", "Fitting a network needs the `train` extra: torch.")
        if {"neural", "neural-enrolment", "long"} & set(parts):
            checkpoint.fetch(models, model_url)
        if (able := len(self.corpus.split()[1].speakers)) < FEWEST_VOICES:
            raise TrackerError(
                "no_data",
                f"Calibration needs {FEWEST_VOICES} speakers of its own, with a recording of over "
                f"{SHORTEST_S} s, and only {able} can be spared.",
            )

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

    def _network(self, progress: Progress) -> None:
        from tracker.lab.train_network import train_network  # needs torch

        updates = round(NETWORK_UPDATES * self.effort)
        voices = [np.concatenate(clips) for clips in self.corpus.speakers.values()]
        built = with_backend(train_network(self.corpus, updates, progress), uncentred, voices)
        np.savez(self.out / "network.npz", allow_pickle=False, **built)
        self._card(
            "network.npz",
            "network",
            f"The small voiceprint network, fitted from scratch in {updates:,} updates to tell the "
            "speakers apart, each at seven speeds, from 0.32 s in simulated rooms, noise and phone "
            "lines. With it, how its embeddings move with those conditions, and the embeddings of "
            "up to 50 of the speakers as a cohort. CAM++ had no part in it.",
        )

    def _overlap(self, progress: Progress) -> None:
        from tracker.lab.train_overlap import train_overlap  # needs torch

        updates = round(OVERLAP_UPDATES * self.effort)
        fitted = train_overlap(self.corpus, updates, progress)
        np.savez(self.out / "overlap.npz", allow_pickle=False, **fitted.arrays())
        self._card(
            "overlap.npz",
            "overlap",
            f"The overlapped-speech detector: a convolutional network, fitted in {updates:,} "
            "updates to tell 0.75 s of one voice from 0.75 s of two at about one level. Both kinds "
            "were changed in speed and colour, placed in generated rooms, and mixed with the "
            "noises and with babble.",
        )

    def _long(self, engines: Sequence[Engine], progress: Progress) -> None:
        from tracker.lab.long.recogniser import Recogniser  # needs the `tokens` extra

        fitting, calibrating = self.corpus.split()
        sets, transcribe = [cohort(fitting), *trials(calibrating)], Recogniser(self.recogniser)
        others, enrolments, tests = (transcripts(own, transcribe, progress) for own in sets)
        arrays = fit_panel(others, enrolments, tests, engines)
        np.savez_compressed(self.out / "long.npz", allow_pickle=False, **arrays)
        self._card(
            "long.npz",
            "long",
            "For `tracker compare`: three background mixtures, the phone trigrams and keywords, "
            f"the vectors of {len(others)} recordings that serve as impostors and for score "
            f"normalisation, and the fusions, fitted to {len(enrolments)} other speakers "
            f"with two sessions. Words were recognised by {self.recogniser}, and pronounced by the "
            "CMU dictionary. It holds none of that model's weights, and no embeddings from CAM++.",
        )

    def _calibration(self, engine: Engine, progress: Progress) -> None:
        towns = [self._record(engine, seed, progress) for seed in range(TOWNS)]
        halves = [[voices[first::2] for voices in towns] for first in (0, 1)]
        # Each half is judged by a fit to the other. What ships is fitted to both.
        task = f"Calibrating the {engine.name} engine"
        *crossed, fitted = (
            self._fit(engine, part) for part in progress.track([*halves, towns], description=task)
        )
        folds = [
            (Calibration.of(constants, engine), voices)
            for constants, others in zip(crossed, reversed(halves), strict=True)
            for voices in others
        ]
        (self.out / f"{engine.name}.json").write_text(json.dumps(fitted, indent=1) + "\n")
        self._card(
            f"{engine.name}.json",
            engine.name,
            f"The {engine.name} engine's calibration constants, from simulated trials of speakers "
            "that neither the small network nor the mixtures were fitted to. It holds no "
            "embeddings and no network weights.",
            "## On each half of the speakers, when fitted to the other half",
            held_out_report(engine, folds, self.effort),
        )

    def _checks(self, engine: Engine, progress: Progress) -> None:
        detector = SpeechDetector.load(self.out / "speech.npz")
        overlap = OverlapDetector(self.out / "overlap.npz")
        simulation = Simulation(engine, detector, overlap, self.corpus)
        count, names = max(FEWEST_CLIPS, round(CLIPS * self.effort)), simulation.speakers
        with ThreadPoolExecutor(cores()) as pool:
            made = pool.map(simulation.clip, range(count))
            clips = [
                *filter(None, progress.track(made, count, description="Simulating enrolments"))
            ]
            voiceprints = pool.map(simulation.voiceprints, range(len(names)), names)
            pairs = simulation.pairs(dict(zip(names, voiceprints, strict=True)))
        checks, report = fit_checks(clips, pairs, CAUTION[engine.name])
        part = f"{engine.name}-enrolment"
        (self.out / f"{part}.json").write_text(checks.model_dump_json(indent=1) + "\n")
        self._card(
            f"{part}.json",
            part,
            f"The {engine.name} engine's checks for a second voice in a clip, and for a clip of "
            "somebody else: logistic weights on cosines and recording conditions. The other voice "
            "is always from the more alike half of those with the same accent and microphone. It "
            "holds no embeddings and no network weights.",
            "## On each fifth of the speakers, when fitted to the others",
            report,
        )

    def _fit(self, engine: Engine, towns: list[list[Voice]]) -> dict[str, Any]:
        groups = round(CALIBRATION_GROUPS * self.effort)
        trials = mixed_trials(engine, towns, groups, np.random.default_rng(0))
        return fit_calibration(engine, trials) | {"confusion": fit_confusion(engine, towns)}

    def _record(self, engine: Engine, seed: int, progress: Progress) -> list[Voice]:
        rng, speakers = np.random.default_rng(seed), self.corpus.speakers
        detector = SpeechDetector.load(self.out / "speech.npz")
        studio = Studio(engine, detector, [self.corpus.din(rng) for _ in range(PLACES)])
        seeds = len(speakers) * seed + rng.permutation(len(speakers))
        with ThreadPoolExecutor(cores()) as pool:
            voices = pool.map(studio.record, seeds.tolist(), speakers, speakers.values())
            return list(progress.track(voices, len(speakers), description="Simulating recordings"))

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
