"""`tracker voices`."""

from json import dumps
from typing import TYPE_CHECKING, Annotated

import typer

from tracker.cli.options import Json, Place, Remote, Setup, expanded

if TYPE_CHECKING:
    from tracker.messages import Risks

NOBODY = "Nobody yet. See `tracker enroll`."
MEASURES = {
    "pitch median": "{:.0f} Hz", "pitch range": "{:.0f} Hz", "jitter": "{:.1%}",
    "shimmer": "{:.1%}", "F1 median": "{:.0f}", "F2 median": "{:.0f}", "F3 median": "{:.0f}",
    "spectrum slope": "{:.0f} dB",
}  # fmt: skip


@expanded
def voices(
    setup: Setup,
    remote: Remote,
    measures: Annotated[
        bool, typer.Option("--measures", help="Show each voice's pitch, formants and more instead.")
    ] = False,
    json: Json = False,
) -> None:
    """Show who may be mixed up with whom, and who is hard to recognise."""
    if measures and remote.server:
        raise typer.BadParameter("--measures reads the stored audio, so it cannot use --server.")
    if measures:
        return _show_measures(setup, json)
    with remote.client() or setup.tracker() as tracker:
        risks = tracker.voices()
    return print(risks.model_dump_json()) if json else _show_risks(risks)


def _show_risks(risks: "Risks") -> None:
    from tracker.cli.display import console, plain_table

    rows = [(pair.speaker, pair.taken_for, f"{pair.chance:.0%}") for pair in risks.pairs]
    nothing = "No pair is at risk." if risks.voices else NOBODY
    console.print(plain_table(("talker", "may be taken for", "chance"), rows) if rows else nothing)
    if remarks := [remark.message for voice in risks.voices for remark in voice.remarks]:
        console.print("", *remarks, sep="\n")


def _show_measures(place: Place, json: bool) -> None:
    import numpy as np

    from tracker.cli.display import console, plain_table
    from tracker.papers.traits.profile import Profile
    from tracker.store.store import Store

    with place.opened() as database:
        store, rows = Store(database), []
        for speaker in store.speakers():
            clips = [own for clip in speaker.samples if (own := store.audio(clip.id)) is not None]
            values = Profile.of(speaker.name, np.concatenate(clips)).values
            rows.append([speaker.name, *(form.format(values[k]) for k, form in MEASURES.items())])
            if json:
                print(dumps({"speaker": speaker.name, "speaker_id": speaker.id, **values}))
    if not json:
        heads = ["name", *(name.removesuffix(" median") for name in MEASURES)]
        console.print(plain_table(heads, rows) if rows else NOBODY)
