"""`tracker train` and `tracker bench`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tracker import settings
from tracker.cli.options import Engine, Models, ModelUrl


class Part(StrEnum):
    detector = "detector"
    mixtures = "mixtures"
    builtin = "builtin"
    neural = "neural"


def train(
    speech: Annotated[Path, Argument(help="A folder of clean recordings for each speaker.")],
    noise: Annotated[Path, Argument(help="A folder of noises.")],
    out: Annotated[Path, Option(help="Where the models go.")] = Path("models"),
    only: Annotated[
        list[Part] | None, Option(help="Parts to fit; the last two are engines' calibrations.")
    ] = None,
    effort: Annotated[float, Option(min=0.001, help="Scales how long it trains.")] = 1,
    credit: Annotated[str, Option(help="Whose data it is, for the model card.")] = "",
    models: Models = None,
    model_url: ModelUrl = settings.MODEL_URL,
) -> None:
    """Fit the speech detector, the background mixtures and the calibration."""
    from tracker.lab.corpus import Corpus
    from tracker.lab.train import Training

    training = Training(Corpus.read(speech, noise), out, effort, credit)
    training.run(only or list(Part), models or settings.models_folder(), model_url)


def bench(
    engine: Engine = "auto", models: Models = None, model_url: ModelUrl = settings.MODEL_URL
) -> None:
    """Measure how many streams this machine will carry."""
    from tracker.lab.bench import report

    for line in report(engine, models or settings.models_folder(), model_url):
        print(line, flush=True)
