"""Refuses the fields of a call that would otherwise be silently ignored."""

from collections import Counter
from collections.abc import Callable, Collection, Coroutine, Iterable
from typing import Any, get_origin

from fastapi import Request, Response, params
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.datastructures import FormData, ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tracker.errors import TrackerError
from tracker.server.transports.uploads import LARGEST_OTHER_BODY
from tracker.settings import Limits

MOST_FIELDS = 8


def check_fields(
    given: ImmutableMultiDict[str, Any],
    known: Collection[str],
    repeatable: Collection[str] = (),
    kind: str = "query parameter",
) -> None:
    for name, count in Counter(name for name, _ in given.multi_items()).items():
        if name not in known:
            takes = ", ".join(known) or "none"
            raise TrackerError("bad_parameter", f"{name}: Unknown {kind}. This call takes {takes}.")
        if count > 1 and name not in repeatable:
            raise TrackerError("bad_parameter", f"{name}: Give one, not {count}.")


def _declared(parameters: Iterable[Any]) -> tuple[list[str], list[str]]:
    """The names of a route's parameters, and of those among them that are lists."""
    types: dict[str, Any] = {}
    for parameter in parameters:
        kind = parameter.field_info.annotation
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            types |= {name: field.annotation for name, field in kind.model_fields.items()}
        else:
            types[parameter.alias] = kind
    return list(types), [name for name, kind in types.items() if get_origin(kind) is list]


async def _form(request: Request, limits: Limits) -> FormData:
    """By default a form may have a thousand parts, and each is held in memory up to 1 MB."""
    try:
        return await request.form(
            max_files=limits.clips + 1, max_fields=MOST_FIELDS, max_part_size=LARGEST_OTHER_BODY
        )
    except ClientDisconnect:
        raise HTTPException(400, "The upload broke off.") from None
    except HTTPException as error:
        if "maximum" in error.detail.lower():
            raise TrackerError("too_large", error.detail) from None
        raise
    except OSError as error:
        detail = f"The upload could not be put in a temporary file: {error.strerror}."
        raise TrackerError("store_failed", detail) from error


def strict_route(limits: Limits) -> type[APIRoute]:
    class StrictRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()
            query, form_fields = map(
                _declared, (self.dependant.query_params, self.dependant.body_params)
            )
            takes_json = self.body_field and not isinstance(self.body_field.field_info, params.Form)

            async def checked(request: Request) -> Response:
                check_fields(request.query_params, *query)
                if takes_json:  # whose models forbid other fields themselves
                    return await handle(request)
                form = await _form(request, limits)
                try:
                    check_fields(form, *form_fields, "form field")
                    return await handle(request)
                finally:
                    await form.close()

            return checked

    return StrictRoute
