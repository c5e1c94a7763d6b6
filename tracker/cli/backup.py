"""`tracker export` and `import`. They need no engine, and so no download."""

from pathlib import Path
from typing import Annotated

import typer

from tracker.cli.options import Limit, Place, expanded
from tracker.settings import Limits


@expanded
def export(
    file: Annotated[Path, typer.Argument(dir_okay=False)],
    place: Place,
    force: Annotated[bool, typer.Option("--force", help="Replace the file.")] = False,
) -> None:
    """Save all speakers, with their clips, in a ZIP file."""
    from tracker.store.archive import export_speakers
    from tracker.store.store import Store

    if file.exists() and not force:
        raise typer.BadParameter(f"{file} exists. Give --force to replace it.")
    with place.opened(create=False) as database:
        print(f"Speakers saved in {file}: {export_speakers(Store(database), file)}.")


@expanded
def import_(file: Path, place: Place, limit: Limit = None) -> None:
    """Add the speakers from an export."""
    from tracker.store.archive import import_speakers
    from tracker.store.store import Store

    limits = Limits.of(limit)
    with place.opened() as database:
        print(f"Clips added: {import_speakers(Store(database, limits), file, limits)}.")
