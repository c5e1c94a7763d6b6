"""Options that several commands take. Each is also an environment variable."""

import inspect
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tracker.settings import FALSE_ACCEPTS, LIMITS, MODEL_URL, Limits, data_folder

if TYPE_CHECKING:
    from tracker.client import Client
    from tracker.service.api import Tracker
    from tracker.store.database import Database

Data = Annotated[
    Path | None,
    Option(envvar="TRACKER_DATA", help="Where speakers are stored; your data folder by default."),
]
Engine = Annotated[
    str,
    Option(
        envvar="TRACKER_ENGINE",
        help="neural, builtin, a manifest's path, or auto: neural if its model can be had.",
    ),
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
Recogniser = Annotated[
    str, Option(help="An English CTC speech recogniser: its name on Hugging Face, or a folder.")
]
Json = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]
Channel = Annotated[int | None, Option(min=0, help="Use one channel alone: 0 is the left.")]
Limit = Annotated[
    list[str] | None,
    Option(envvar="TRACKER_LIMIT", metavar="NAME=NUMBER", help="Change a limit; may be repeated."),
]


@dataclass(frozen=True)
class Place:
    """Where speakers are stored."""

    data: Data = None
    database: Annotated[
        str | None,
        Option(envvar="TRACKER_DATABASE", help="postgresql://..., in place of the data folder."),
    ] = None

    def opened(self, create: bool = True) -> "closing[Database]":
        from tracker.store.database import Database

        return closing(Database(self.data or data_folder(), self.database, create))


@dataclass(frozen=True)
class Setup(Place):
    engine: Engine = "auto"
    models: Models = None
    model_url: ModelUrl = MODEL_URL
    false_accepts: FalseAccepts = FALSE_ACCEPTS

    def tracker(self, limits: Limits = LIMITS, prepare: bool = True) -> "Tracker":
        from tracker.service.api import Tracker

        return Tracker(**vars(self), limits=limits, prepare=prepare)


@dataclass(frozen=True)
class Remote:
    server: Annotated[
        str | None,
        Option(envvar="TRACKER_SERVER", metavar="URL", help="Use this server, and nothing local."),
    ] = None
    token: Annotated[str | None, Option(envvar="TRACKER_TOKEN", help="For --server.")] = None

    def client(self) -> "Client | None":
        if not self.server:
            return None
        from tracker.client import Client

        return Client(self.server, self.token)


def expanded(command: Callable[..., None]) -> Callable[..., None]:
    """Makes an option of each field of those parameters that are dataclasses."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def grouping(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in members[name]})
        command(**given)

    flat = [one for name, one in own.items() if name not in groups]
    flat += [one for fields in members.values() for one in fields.values()]
    grouping.__name__, grouping.__doc__ = command.__name__, command.__doc__
    grouping.__annotations__ = {one.name: one.annotation for one in flat}
    grouping.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    return grouping
