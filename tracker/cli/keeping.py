"""`tracker tokens`, `export` and `import`. They need no engine, and so no download."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from tracker.cli.options import Limit, Place, expanded
from tracker.settings import Limits, Role

tokens = typer.Typer(help="Make, list or revoke access tokens.", no_args_is_help=True)


@tokens.command()
@expanded
def create(
    name: Annotated[str, typer.Argument(help="What it is for, such as kitchen.")],
    role: Annotated[Role, typer.Option(help="What it may do.")],
    place: Place,
) -> None:
    """Make a token and print it. It is never shown again."""
    from tracker.store.tokens import Tokens

    with place.opened() as database:
        print(Tokens(database).create(name, role))


@tokens.command("list")
@expanded
def list_tokens(place: Place) -> None:
    """Show the id, role, date and name of each token."""
    from tracker.store.tokens import Tokens

    with place.opened() as database:
        for token in Tokens(database).all():
            print(token.id, f"{token.role:6}", date.fromtimestamp(token.created), token.name)


@tokens.command()
@expanded
def revoke(token_id: Annotated[str, typer.Argument(metavar="ID")], place: Place) -> None:
    """End a token, and the connections that use it."""
    from tracker.store.tokens import Tokens

    with place.opened() as database:
        Tokens(database).revoke(token_id)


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
