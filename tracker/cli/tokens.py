"""`tracker tokens`."""

from datetime import date
from typing import Annotated

import typer

from tracker.cli.options import Place, expanded
from tracker.settings import Role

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
