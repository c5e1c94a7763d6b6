"""`tracker compare`."""

from json import dumps
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tracker import settings
from tracker.cli.options import Channel, Engine, Json, Models, ModelUrl, Recogniser


def compare(
    first: Annotated[Path, Argument(help="A recording of one person.")],
    second: Annotated[Path, Argument(help="Another recording. Put the clearer one first.")],
    papers: Annotated[
        bool,
        Option("--papers", help="Add the SRE08 systems, for half a minute or more of English."),
    ] = False,
    json: Json = False,
    channel: Channel = None,
    engine: Engine = "auto",
    models: Models = None,
    model_url: ModelUrl = settings.MODEL_URL,
    recogniser: Recogniser = settings.RECOGNISER,
) -> None:
    """Say how likely it is that two recordings are of one person."""
    from tracker.cli.display import show_comparison
    from tracker.engines.loading import load_engine
    from tracker.service.clip_scorer import ClipScorer
    from tracker.service.comparison import compared, recording

    scorer = ClipScorer(load_engine(engine, models, model_url)[0])
    recordings = [(path, recording(path, channel, scorer.vad)) for path in (first, second)]
    if papers:
        from tracker.papers.long import comparison

        scores, ratio = comparison.compared(recordings, scorer.engine, recogniser)
    else:
        scores, ratio = compared(scorer, *(samples for _, samples in recordings))
    scores = {name: round(score, 2) for name, score in scores.items()}
    if json:
        print(dumps({"scores": scores, "likelihood_ratio": ratio}))
    else:
        show_comparison(scores, ratio)
