"""Options that several commands take. Each is also an environment variable."""

from pathlib import Path
from typing import Annotated

from typer import Option

from tracker.settings import EngineChoice

Data = Annotated[
    Path | None,
    Option(envvar="TRACKER_DATA", help="Where speakers are stored; your data folder by default."),
]
Engine = Annotated[
    EngineChoice,
    Option(envvar="TRACKER_ENGINE", help="auto is neural if its checkpoint can be had."),
]
Models = Annotated[
    Path | None,
    Option(envvar="TRACKER_MODELS", help="The folder that holds, or will get, the checkpoint."),
]
ModelUrl = Annotated[
    str,
    Option(envvar="TRACKER_MODEL_URL", show_default=False, help="Where to download it from."),
]
FalseAccepts = Annotated[
    float,
    Option(
        envvar="TRACKER_FALSE_ACCEPTS",
        help="The share of a stranger's decisions that may carry a name.",
    ),
]
Device = Annotated[
    str | None,
    Option(envvar="TRACKER_DEVICE", help="The microphone's number, or a part of its name."),
]
Json = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]
