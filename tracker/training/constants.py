"""Fits the sections of an engine's manifest, on speakers that our own models have not met."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rich.progress import Progress

from tracker.assets import MODELS
from tracker.diarization.config import DiarizerConfig
from tracker.embedding.engine import Engine
from tracker.enrolment.overlap import OverlapDetector
from tracker.frontend.vad import VoiceActivityDetector
from tracker.machine import cores
from tracker.scoring.calibration import Calibration
from tracker.training.conversations import simulated_conversations
from tracker.training.enrolment_trials import Simulation
from tracker.training.fit_calibration import fit_calibration
from tracker.training.fit_checks import fit_checks
from tracker.training.fit_confusability import fit_confusability
from tracker.training.fit_diarizer import examples_from, refitted
from tracker.training.held_out import held_out_report
from tracker.training.recordings import RecordedSpeaker, RecordingSimulator, without_mislabelled
from tracker.training.replay import Replay, enrol_all
from tracker.training.run import Run
from tracker.training.trials import mixed_trials
from tracker.training.tune_diarizer import tune_diarizer

DRAWS, CALIBRATION_GROUPS = 3, 3000
CLIPS, FEWEST_CLIPS, PAIRED_SPEAKERS, FEWEST_PAIRED = 3000, 60, 200, 12
ROUNDS, CONVERSATIONS, TUNING_CONVERSATIONS = 5, 60, 32


class EngineFit:
    """Each of the three methods fills a section of the engine's manifest, and writes a card."""

    def __init__(self, run: Run, engine: Engine, progress: Progress) -> None:
        self._run, self._engine = replace(run, corpus=run.corpus.split()[1]), engine
        self._corpus, self._progress = self._run.corpus, progress
        self._vad = VoiceActivityDetector.load(self._model("speech.onnx"))

    def calibration(self) -> None:
        engine = self._engine
        count = self._run.scaled(DRAWS)
        draws = [self._record(self._run.seed * count + draw) for draw in range(count)]
        halves = [[speakers[first::2] for speakers in draws] for first in (0, 1)]
        # Each half is judged by a fit to the other. What is kept is fitted to both.
        parts = self._progress.track([*halves, draws], description=f"Calibrating {engine.name}")
        *crossed, engine.manifest.calibration = map(self._fit, parts)
        folds = [
            (Calibration.of(engine, constants), speakers)
            for constants, others in zip(crossed, reversed(halves), strict=True)
            for speakers in others
        ]
        self._run.write_card(
            engine.name,
            f"{engine.name}.json: calibration",
            f"The {engine.name} engine's calibration constants, from simulated trials of speakers "
            "that neither the small network nor the mixtures were fitted to. They hold no "
            "embeddings and no network weights.",
            "## On each half of the speakers, when fitted to the other half",
            held_out_report(engine, folds, self._run.effort),
        )

    def enrolment(self) -> None:
        engine, overlap = self._engine, OverlapDetector(self._model("overlap.npz"))
        simulation = Simulation(engine, self._vad, overlap, self._corpus)
        count = self._run.scaled(CLIPS, FEWEST_CLIPS)
        everyone, most = simulation.speakers, self._run.scaled(PAIRED_SPEAKERS, FEWEST_PAIRED)
        names = everyone[:: -(-len(everyone) // most)]
        with ThreadPoolExecutor(cores()) as pool:
            made = pool.map(simulation.clip, range(count))
            shown = self._progress.track(made, count, description="Simulating enrolments")
            clips = [clip for clip in shown if clip]
            voiceprints = pool.map(simulation.voiceprints, range(len(names)), names)
            pairs = simulation.pairs(dict(zip(names, voiceprints, strict=True)))
        checks, report = fit_checks(clips, pairs, engine.manifest.false_accept_margin)
        engine.manifest.enrolment = checks.model_dump()
        self._run.write_card(
            f"{engine.name}-enrolment",
            f"{engine.name}.json: enrolment",
            f"The {engine.name} engine's checks for a second voice in a clip, and for a clip of "
            "somebody else: logistic weights on cosines and recording conditions. The other voice "
            "is always from the more alike half of those with the same accent and microphone. They "
            "hold no embeddings and no network weights.",
            "## On each fifth of the speakers, when fitted to the others",
            report,
        )

    def diarizer(self) -> None:
        """Starts from the manifest's diarizer."""
        engine, run, rounds = self._engine, self._run, []
        config, count = DiarizerConfig(**engine.manifest.diarizer), run.scaled(CONVERSATIONS, 2)
        replay = partial(Replay, engine, self._vad, config.hop_extractor)
        for number in self._progress.track(range(ROUNDS), description="Fitting the diarizer"):
            talks = simulated_conversations(self._corpus, count, [run.seed, number])
            rounds.append(examples_from(config, map(replay, talks)))
            config = refitted(config, rounds, run.seed)
        tuned_on = run.scaled(TUNING_CONVERSATIONS, 2)
        talks = simulated_conversations(self._corpus, tuned_on, [run.seed, ROUNDS])
        replays = [replay(talk) for talk in talks]
        for own, entries in zip(replays, enrol_all(engine, self._vad, talks), strict=True):
            own.enrol(entries)
        config, report = tune_diarizer(config, replays, self._progress)
        engine.manifest.diarizer = config.model_dump()
        run.write_card(
            f"{engine.name}-diarizer",
            f"{engine.name}.json: diarizer",
            f"The {engine.name} engine's diarizer: two perceptrons on cosines and durations, "
            f"fitted in {ROUNDS} rounds of {count} simulated conversations with overlaps, "
            f"interjections and uneven levels, and thresholds tuned on {tuned_on} more. They hold "
            "no embeddings and no network weights.",
            report,
        )

    def _model(self, file: str) -> Path:
        """The one that this run has trained, or else the shipped one."""
        return own if (own := self._run.out / file).exists() else MODELS / file

    def _fit(self, draws: list[list[RecordedSpeaker]]) -> dict[str, Any]:
        engine, groups = self._engine, self._run.scaled(CALIBRATION_GROUPS)
        trials = mixed_trials(engine, draws, groups, np.random.default_rng(self._run.seed))
        return fit_calibration(engine, trials) | {"confusability": fit_confusability(engine, draws)}

    def _record(self, seed: int) -> list[RecordedSpeaker]:
        """One draw: every speaker, in conditions and noises that follow from the seed."""
        rng, speakers = np.random.default_rng(seed), self._corpus.speakers
        simulator = RecordingSimulator(self._engine, self._vad, self._corpus, rng)
        seeds = len(speakers) * seed + rng.permutation(len(speakers))
        with ThreadPoolExecutor(cores()) as pool:
            made = pool.map(simulator.record, seeds.tolist(), speakers, speakers.values())
            shown = self._progress.track(made, len(speakers), description="Simulating trials")
            return without_mislabelled(self._engine, list(shown))


SECTIONS = {
    "": EngineFit.calibration,
    "enrolment": EngineFit.enrolment,
    "diarizer": EngineFit.diarizer,
}
"""By what follows the engine's name in `tracker train --only`."""
