"""`tracker train`, `calibrate` and `evaluate`. They need the `research` extra."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from tracker import settings
from tracker.cli.options import Engine, Models, ModelUrl, Recogniser

if TYPE_CHECKING:
    from tracker.papers.experiments.report import Report

Speech = Annotated[Path, Argument(help="A folder of clean recordings for each speaker.")]
Effort = Annotated[float, Option(min=0.001, help="Scales how long it works.")]
Rooms = Annotated[
    Path | None, Option(help="A folder of measured impulse responses, beside the generated ones.")
]
Credit = Annotated[str, Option(help="Whose data it is, for the model cards.")]


class Part(StrEnum):
    """In the order in which they are fitted."""

    detector = "detector"
    mixtures = "mixtures"
    network = "network"
    overlap = "overlap"
    builtin = "builtin"
    builtin_enrolment = "builtin-enrolment"
    builtin_diarizer = "builtin-diarizer"
    neural = "neural"
    neural_enrolment = "neural-enrolment"
    neural_diarizer = "neural-diarizer"
    long = "long"


class Experiment(StrEnum):
    conversations = "conversations"
    engines = "engines"
    environment = "environment"
    acoustic = "acoustic"
    selective = "selective"
    confusable = "confusable"
    long = "long"


def train(
    speech: Speech,
    noise: Annotated[Path, Argument(help="A folder of noises.")],
    more_speech: Annotated[
        list[Path] | None, Option(help="Another folder like SPEECH. May be repeated.")
    ] = None,
    rooms: Rooms = None,
    out: Annotated[Path, Option(help="Where the models go.")] = Path("models"),
    only: Annotated[
        list[Part] | None, Option(help="Parts to fit. Without it, all but `long`.")
    ] = None,
    effort: Effort = 1,
    seed: Annotated[int, Option(min=0, help="For other calibration trials and conversations.")] = 0,
    credit: Credit = "",
    models: Models = None,
    model_url: ModelUrl = settings.MODEL_URL,
    recogniser: Recogniser = settings.RECOGNISER,
) -> None:
    """Fit our own models, and the shipped engines' calibrations and constants."""
    from rich.progress import Progress

    from tracker.embedding.manifest import Manifest
    from tracker.engines.loading import SHIPPED, build_engine, manifest_path
    from tracker.engines.sources import Sources
    from tracker.training.constants import SECTIONS, EngineFit
    from tracker.training.corpus import Corpus
    from tracker.training.models import TRAINERS
    from tracker.training.run import Run

    def manifest(name: str) -> Manifest:
        return Manifest.load(own if (own := out / f"{name}.json").exists() else manifest_path(name))

    parts = [part for part in Part if (part in only if only else part is not Part.long)]
    sources = Sources(out, models or settings.models_folder(), model_url)
    # Whatever is lacking should be said now, not an hour on.
    if {Part.detector, Part.network, Part.overlap} & {*parts}:
        import_module("torch")
    for name in SHIPPED:
        if any(part.startswith(name) or part is Part.long for part in parts):
            build_engine(manifest(name), sources)
    corpus = Corpus.read([speech, *(more_speech or [])], noise, rooms)
    (general := Run(corpus, out, effort, credit, "", seed)).check_voices()
    out.mkdir(parents=True, exist_ok=True)
    with Progress() as progress:
        for part in parts:
            run = replace(general, command=f"tracker train SPEECH NOISE --only {part}")
            if part in TRAINERS:
                TRAINERS[part](run, progress)
            elif part is Part.long:
                from tracker.papers.long.train import train_long

                engines = [build_engine(manifest(name), sources) for name in SHIPPED]
                train_long(run, engines, recogniser, progress)
            else:
                name, _, section = part.partition("-")
                engine = build_engine(manifest(name), sources)
                SECTIONS[section](EngineFit(run, engine, progress))
                engine.manifest.save(out / f"{name}.json")


def calibrate(
    model: Annotated[Path, Argument(help="An ONNX speaker model: filterbanks in, embedding out.")],
    speech: Speech,
    noise: Annotated[
        Path | None, Option(help="A folder of noises. Without it, they are generated.")
    ] = None,
    rooms: Rooms = None,
    out: Annotated[
        Path | None, Option(help="The manifest to write; by default, the model's name here.")
    ] = None,
    effort: Effort = 0.2,
    credit: Credit = "",
) -> None:
    """Make an engine of any ONNX speaker model, for --engine to take."""
    from rich.progress import Progress

    from tracker.engines.loading import build_engine
    from tracker.engines.sources import Sources
    from tracker.training.constants import SECTIONS, EngineFit
    from tracker.training.corpus import Corpus
    from tracker.training.onnx_engine import onnx_manifest
    from tracker.training.run import Run

    if (out := out or Path(f"{model.stem}.json")).suffix != ".json" or out.exists():
        raise BadParameter(f"--out must be a .json file that does not exist yet, not {out}.")
    manifest, command = onnx_manifest(model, out), f"tracker calibrate {model.name} SPEECH"
    corpus = Corpus.read([speech], noise, rooms)
    (run := Run(corpus, out.parent, effort, credit, command)).check_voices()
    out.parent.mkdir(parents=True, exist_ok=True)
    engine = build_engine(manifest, Sources(out.parent, settings.models_folder()))
    with Progress() as progress:
        for fit in SECTIONS.values():
            fit(EngineFit(run, engine, progress))
    manifest.save(out)
    print(f"Wrote {out}, with its cards. Use it with: tracker serve --engine {out}")


def _evaluate_conversations(folder: Path, out: Path, **engine: str | Path | None) -> None:
    from tracker.service.api import Tracker
    from tracker.training.diarization_error import diarization_errors

    with tempfile.TemporaryDirectory() as empty, Tracker(empty, **engine) as tracker:  # type: ignore[arg-type]
        figures = diarization_errors(tracker, folder)
    print("| Recording | DER % | Missed | False alarm | Confusion |", "| --- " * 5 + "|", sep="\n")
    for name, own in figures.items():
        print(f"| {name} | {' | '.join(map(str, own.values()))} |")
    out.mkdir(parents=True, exist_ok=True)
    (path := out / "conversations.json").write_text(json.dumps(figures, indent=1) + "\n")
    print("\nWrote", path)


def evaluate(
    experiment: Annotated[Experiment, Argument(help="Our engines, or one paper's systems.")],
    folder: Annotated[
        Path,
        Argument(
            help="Holds a folder of clean recordings for each speaker or, for `conversations`, "
            "recordings with RTTM files."
        ),
    ],
    noise: Annotated[
        list[Path] | None, Option(help="A folder of noises to test in. May be repeated.")
    ] = None,
    background: Annotated[Path | None, Option(help="Other speakers, to fit models to.")] = None,
    background_noise: Annotated[Path | None, Option(help="Other noises, likewise.")] = None,
    sexes: Annotated[Path | None, Option(help="A table of speakers, each F or M.")] = None,
    out: Annotated[Path, Option(help="Where the JSON and the plots go.")] = Path("results"),
    effort: Effort = 1,
    engine: Engine = "auto",
    models: Models = None,
    model_url: ModelUrl = settings.MODEL_URL,
    recogniser: Recogniser = settings.RECOGNISER,
) -> None:
    """Measure error rates on your own conversations, or on your own speakers and noises."""
    if experiment is Experiment.conversations:
        if noise or background or background_noise or sexes:
            raise BadParameter(
                "`conversations` takes its recordings as they are, and no other data."
            )
        return _evaluate_conversations(
            folder, out, engine=engine, models=models, model_url=model_url
        )
    from rich.console import Console
    from rich.progress import Progress

    from tracker.engines.loading import load_engine
    from tracker.papers.experiments.dataset import Dataset

    dataset = Dataset.read(folder, noise or [], background, background_noise, sexes, effort)
    out.mkdir(parents=True, exist_ok=True)
    run: Callable[..., Report] = import_module(f"tracker.papers.experiments.{experiment}").run
    if experiment is Experiment.long:
        run = partial(run, recogniser)
    if experiment in (Experiment.engines, Experiment.confusable, Experiment.long):
        run = partial(run, load_engine(engine, models, model_url)[0])
    with Progress(console=Console(stderr=True)) as progress:
        report = run(dataset, progress)
    print(*report.table(), sep="\n")
    print("\nWrote", ", ".join(map(str, report.save(out, experiment))))
