"""`tracker identify`, `track` and `listen`."""

import socket
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tracker.cli.options import Channel, Device, Json, Remote, Setup, expanded

if TYPE_CHECKING:
    from tracker.client import Client
    from tracker.service.api import Tracker


def _open(setup: Setup, remote: Remote) -> "Tracker | Client":
    if client := remote.client():
        return client
    if not (tracker := setup.tracker()).speakers():
        typer.echo("Nobody is enrolled yet, so every voice is unknown.", err=True)
    return tracker


@expanded
def identify(
    file: Path, setup: Setup, remote: Remote, channel: Channel = None, json: Json = False
) -> None:
    """Say whose voice a clip is."""
    from tracker.cli.display import console, decision_text

    with _open(setup, remote) as tracker:
        decision = tracker.identify(file, channel)
    console.print(decision.model_dump_json() if json else decision_text(decision), soft_wrap=True)


@expanded
def track(
    file: Annotated[Path, typer.Argument(help="A recording, or - for a pipe.")],
    setup: Setup,
    remote: Remote,
    output: Annotated[Literal["table", "jsonl", "rttm", "vtt"], typer.Option("--format")] = "table",
    channel: Channel = None,
) -> None:
    """List who talks when in a recording."""
    from tracker.cli.display import TURN_HEADING, console, turn_row, warned
    from tracker.transcripts.formats import VTT_HEADING, rttm_line, vtt_cue

    piped = str(file) == "-"
    if piped and sys.stdin.isatty():
        raise typer.BadParameter("Pipe audio in, as with `arecord -f cd | tracker track -`.")
    # Unbuffered, a read gives what has come rather than waiting for more.
    with (
        open(sys.stdin.fileno() if piped else file, "rb", buffering=0) as audio,
        _open(setup, remote) as tracker,
    ):
        turns = (event for event in warned(tracker.track(audio, channel)) if event.type == "turn")
        print(VTT_HEADING if output == "vtt" else "", end="")
        for index, turn in enumerate(turns):
            if output == "table":
                console.print(*[TURN_HEADING][index:], turn_row(turn), sep="\n")
            elif output == "jsonl":
                print(turn.model_dump_json(), flush=True)
            else:
                line = rttm_line(turn, file.stem) if output == "rttm" else vtt_cue(turn)
                print(line, end="", flush=True)


@expanded
def listen(
    setup: Setup,
    remote: Remote,
    device: Device = None,
    list_devices: Annotated[bool, typer.Option("--list-devices", help="Only list them.")] = False,
    name: Annotated[
        str | None, typer.Option(help="The stream's name on a server; this machine's by default.")
    ] = None,
    json: Json = False,
) -> None:
    """Show who is talking into the microphone, until Ctrl-C."""
    from tracker.audio import microphone
    from tracker.cli.display import TURN_HEADING, console, warned, watching

    if list_devices:
        lines = [f"{found['index']:3}  {found['name']}" for found in microphone.devices()]
        print("\n".join(lines) or "No microphone was found.")
        return

    naming: dict[str, Any] = {"name": name or socket.gethostname()} if remote.server else {}
    with (
        _open(setup, remote) as tracker,
        closing(microphone.Microphone(device)) as source,
        suppress(KeyboardInterrupt),
    ):
        if json:
            for event in tracker.follow(source, **naming):
                print(event.model_dump_json(), flush=True)
            return
        console.print(TURN_HEADING)
        with watching() as watch:
            for shown in warned(tracker.follow(map(watch.meter, source), **naming)):
                watch.show(shown)
