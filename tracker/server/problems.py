"""Every failure of a REST call, as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from tracker.errors import TrackerError
from tracker.messages import Notice, Problem

MEDIA_TYPE = "application/problem+json"
FAILED = "internal_error", "The server failed. Its log has the cause."
SHUTTING_DOWN = "shutting_down", "The server is stopping. Connect again."
STATUSES = {
    "unauthorized": 401,
    "foreign_origin": 403,
    "forbidden": 403,
    "unknown_speaker": 404,
    "unknown_sample": 404,
    "unknown_stream": 404,
    "unknown_stranger": 404,
    "last_sample": 409,
    "name_taken": 409,
    "different_voice": 409,
    "too_large": 413,
    "too_long": 413,
    "too_many": 413,
    "busy": 429,
    "internal_error": 500,
    "store_failed": 503,
    "bus_failed": 503,
    "shutting_down": 503,
}


def problem(
    code: str, detail: str, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    status = status or STATUSES.get(code, 422)
    body = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def as_notice(error: Exception) -> Notice:
    """What is not meant for users goes to the log instead."""
    if not isinstance(error, TrackerError):
        logging.getLogger(__name__).error("The server failed.", exc_info=error)
        error = TrackerError(*FAILED)
    return Notice(type="error", code=error.code, detail=error.detail)


def explain(errors: Sequence[Any]) -> str:
    """Pydantic's findings as sentences that name the field."""
    return " ".join(f"{(error['loc'] or ['message'])[-1]}: {error['msg']}." for error in errors)


def answer_with_problems(app: FastAPI) -> None:
    @app.exception_handler(TrackerError)
    async def refused(_: Request, error: TrackerError) -> Response:
        return problem(error.code, error.detail)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        return problem("bad_parameter", explain(error.errors()))

    @app.exception_handler(HTTPException)
    async def unserved(_: Request, error: HTTPException) -> Response:
        codes = {404: "not_found", 405: "method_not_allowed", 408: "stalled", 413: "too_large"}
        code = codes.get(error.status_code, "bad_request")
        return problem(code, error.detail, error.status_code, error.headers)

    @app.exception_handler(Exception)
    async def failed(_: Request, __: Exception) -> Response:
        return problem(*FAILED)
