"""`tracker enroll` and `tracker speakers`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tracker.cli.options import Channel, Device, Json, Place, Remote, Setup, expanded

if TYPE_CHECKING:
    from tracker.audio.decode import Audio
    from tracker.client import Client
    from tracker.store.store import Store

speakers = typer.Typer(help="List, rename or remove the enrolled speakers.")


def _record(seconds: float, device: str | None) -> "Audio":
    import numpy as np

    from tracker.audio import microphone
    from tracker.cli.display import console, watching
    from tracker.units import RATE

    console.print(f"Recording for {seconds:g} s. Talk as you usually do.")
    recorded = np.zeros(0, np.float32)
    with watching() as watch, closing(microphone.Microphone(device)) as source:
        while len(recorded) < seconds * RATE:
            recorded = np.concatenate([recorded, watch.meter(source.read())])
    return recorded, RATE


@expanded
def enroll(
    name: str,
    setup: Setup,
    remote: Remote,
    files: Annotated[list[Path] | None, typer.Argument(help="Recordings of them alone.")] = None,
    mic: Annotated[bool, typer.Option("--mic", help="Record from the microphone.")] = False,
    seconds: Annotated[float, typer.Option(min=2, max=120, help="How long to record.")] = 8,
    add: Annotated[bool, typer.Option("--add", help="Add to somebody already enrolled.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Even if it seems to hold somebody else.")
    ] = False,
    channel: Channel = None,
    device: Device = None,
) -> None:
    """Enrol somebody, from 5 s or more of their speech."""
    from tracker.cli.display import console
    from tracker.store import names

    if bool(files) == mic:
        raise typer.BadParameter("Give either audio files or --mic.")
    with remote.client() or setup.tracker() as tracker:
        known = (names.id_of if add else names.find)(name, tracker.speakers())
        if known and not add:  # said before anyone has to talk
            raise names.name_taken(name)
        audio: list[Audio] = [*files] if files else [_record(seconds, device)]
        speaker = (
            tracker.add_samples(known, *audio, force=force, channel=channel)
            if known
            else tracker.enroll(name, *audio, force=force, channel=channel)
        )
    console.print(f"{speaker.name} is enrolled, with {speaker.speech_seconds:.1f} s of speech.")
    for advice in speaker.advice:
        console.print(advice.message, style="yellow")


@contextmanager
def _store(place: Place, remote: Remote) -> "Iterator[Store | Client]":
    """These commands need no engine, and so no download."""
    if client := remote.client():
        with client:
            yield client
    else:
        from tracker.store.store import Store

        with place.opened() as database:
            yield Store(database)


def list_speakers(place: Place, remote: Remote, json: Json = False) -> None:
    """Show everyone who is enrolled."""
    from tracker.cli.display import console, speaker_table

    with _store(place, remote) as store:
        everyone = store.speakers()
    if json:
        for speaker in everyone:
            print(speaker.model_dump_json())
    else:
        console.print(speaker_table(everyone) if everyone else "Nobody yet. See `tracker enroll`.")


speakers.command("list")(expanded(list_speakers))


@speakers.callback(invoke_without_command=True)
@expanded
def list_by_default(
    context: typer.Context, place: Place, remote: Remote, json: Json = False
) -> None:
    if context.invoked_subcommand is None:
        return list_speakers(place, remote, json)
    for option in context.params:
        if (source := context.get_parameter_source(option)) and source.name == "COMMANDLINE":
            raise typer.BadParameter(f"Give --{option} after `{context.invoked_subcommand}`.")


@speakers.command()
@expanded
def rename(name: str, new_name: str, place: Place, remote: Remote) -> None:
    """Change somebody's name."""
    from tracker.store.names import id_of

    with _store(place, remote) as store:
        store.rename(id_of(name, store.speakers()), new_name)


@speakers.command()
@expanded
def remove(name: str, place: Place, remote: Remote) -> None:
    """Erase somebody's recordings, voiceprints and turns."""
    from tracker.store.names import id_of

    with _store(place, remote) as store:
        store.remove(id_of(name, store.speakers()))
