"""What OpenAPI cannot find out from the routes, and a JSON Schema for the websockets' events."""

from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter

from tracker.messages import Event, Problem
from tracker.server.problems import MEDIA_TYPE
from tracker.server.streams.session import Options

_PARAMETERS = ", ".join(f"`{name}`" for name in Options.model_fields)
DESCRIPTION = f"""Who is talking, four times a second.

There are also websockets, whose JSON events have [a schema](v1/events/schema):

- `/v1/stream` takes raw audio as binary messages, and then `{{"type": "stop"}}`. Its query
  parameters are {_PARAMETERS}: see `StreamOptions` below.
- `/v1/events` gives every stream's events. `stream` picks one, and `frames` adds frame tags.
- `/v1/twilio` and `/v1/asterisk` take phone calls.
"""


def events_schema() -> dict[str, Any]:
    on_events = "Only on /v1/events, for an event of a stream."
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "An event from tracker",
        **TypeAdapter(Event).json_schema(mode="serialization"),
        "properties": {
            "stream_id": {"type": "string", "description": on_events},
            "stream_name": {"type": ["string", "null"], "description": on_events},
        },
    }


def complete_openapi(app: FastAPI) -> None:
    found = app.openapi

    def openapi() -> dict[str, Any]:
        document = found()
        components = document["components"]
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        components["schemas"]["Problem"] = Problem.model_json_schema()
        components["schemas"]["StreamOptions"] = Options.model_json_schema()
        document["security"] = [{"token": []}]
        document["paths"]["/v1/health"]["get"]["security"] = []
        return document

    app.openapi = openapi  # type: ignore[method-assign]


_PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The call was refused. `detail` says what to do.", "content": _PROBLEM},
    "5XX": {"description": "The server, its database or its bus failed.", "content": _PROBLEM},
}
