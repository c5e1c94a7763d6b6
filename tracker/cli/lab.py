"""`tracker train`, `evaluate`, `compare` and `bench`."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tracker import settings
from tracker.cli.options import Channel, Engine, Json, Models, ModelUrl

if TYPE_CHECKING:
    from tracker.lab.experiments.report import Report

Recogniser = Annotated[
    str, Option(help="An English CTC speech recogniser: its name on Hugging Face, or a folder.")
]


class Part(StrEnum):
    detector = "detector"
    mixtures = "mixtures"
    network = "network"
    overlap = "overlap"
    builtin = "builtin"
    builtin_enrolment = "builtin-enrolment"
    neural = "neural"
    neural_enrolment = "neural-enrolment"
    long = "long"


class Experiment(StrEnum):
    engines = "engines"
    environment = "environment"
    acoustic = "acoustic"
    selective = "selective"
    confusable = "confusable"
    long = "long"


def train(
    speech: Annotated[Path, Argument(help="A folder of clean recordings for each speaker.")],
    noise: Annotated[Path, Argument(help="A folder of noises.")],
    out: Annotated[Path, Option(help="Where the models go.")] = Path("models"),
    only: Annotated[
        list[Part] | None, Option(help="Parts to fit. Without it, all but `long`.")
    ] = None,
    effort: Annotated[float, Option(min=0.001, help="Scales how long it trains.")] = 1,
    credit: Annotated[str, Option(help="Whose data it is, for the model card.")] = "",
    models: Models = None,
    model_url: ModelUrl = settings.MODEL_URL,
    recogniser: Recogniser = settings.RECOGNISER,
) -> None:
    """Fit the speech detector, the mixtures, the small network and the calibrations."""
    from tracker.lab.corpus import Corpus
    from tracker.lab.train import Training

    training = Training(Corpus.read(speech, noise), out, effort, credit, recogniser)
    parts = only or [part for part in Part if part is not Part.long]
    training.run(parts, models or settings.models_folder(), model_url)


def evaluate(
    experiment: Annotated[Experiment, Argument(help="Our engines, or one paper's systems.")],
    speakers: Annotated[Path, Argument(help="A folder of clean recordings for each speaker.")],
    noise: Annotated[
        list[Path] | None, Option(help="A folder of noises to test in. May be repeated.")
    ] = None,
    background: Annotated[Path | None, Option(help="Other speakers, to fit models to.")] = None,
    background_noise: Annotated[Path | None, Option(help="Other noises, likewise.")] = None,
    sexes: Annotated[Path | None, Option(help="A table of speakers, each F or M.")] = None,
    out: Annotated[Path, Option(help="Where the JSON and the plots go.")] = Path("results"),
    effort: Annotated[float, Option(min=0.001, help="Scales how often it is repeated.")] = 1,
    engine: Engine = "auto",
    models: Models = None,
    model_url: ModelUrl = settings.MODEL_URL,
    recogniser: Recogniser = settings.RECOGNISER,
) -> None:
    """Measure error rates on your own speakers and noises."""
    from rich.console import Console
    from rich.progress import Progress

    from tracker.engines import load_engine
    from tracker.lab.experiments.material import Material

    material = Material.read(speakers, noise or [], background, background_noise, sexes, effort)
    out.mkdir(parents=True, exist_ok=True)
    run: Callable[..., Report] = import_module(f"tracker.lab.experiments.{experiment}").run
    if experiment is Experiment.long:
        run = partial(run, recogniser)
    if experiment in (Experiment.engines, Experiment.confusable, Experiment.long):
        run = partial(run, load_engine(engine, models or settings.models_folder(), model_url)[0])
    with Progress(console=Console(stderr=True)) as progress:
        report = run(material, progress)
    print(*report.table(), sep="\n")
    print("\nWrote", ", ".join(map(str, report.save(out, experiment))))


def compare(
    first: Annotated[Path, Argument(help="Half a minute or more of one person, in English.")],
    second: Annotated[Path, Argument(help="Another recording. Put the clearer one first.")],
    json: Json = False,
    channel: Channel = None,
    engine: Engine = "auto",
    models: Models = None,
    model_url: ModelUrl = settings.MODEL_URL,
    recogniser: Recogniser = settings.RECOGNISER,
) -> None:
    """Say how likely it is that two long recordings are of one person."""
    from json import dumps

    from tracker.cli.display import show_comparison
    from tracker.engines import load_engine
    from tracker.lab.long.comparison import compared

    chosen, _ = load_engine(engine, models or settings.models_folder(), model_url)
    scores, ratio = compared([first, second], channel, chosen, recogniser)
    if json:
        print(dumps({"scores": scores, "likelihood_ratio": ratio}))
    else:
        show_comparison(scores, ratio)


def bench(
    engine: Engine = "auto", models: Models = None, model_url: ModelUrl = settings.MODEL_URL
) -> None:
    """Measure how many streams this machine will carry."""
    from tracker.lab.bench import report

    for line in report(engine, models or settings.models_folder(), model_url):
        print(line, flush=True)
