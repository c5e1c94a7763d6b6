"""The dashboard's and the API reference's files. Nothing is loaded from anywhere else."""

import mimetypes

from fastapi import FastAPI, Request, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; media-src blob:; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # an upgrade must not mix old modules with new
}
PAGES = {"/": "index.html", "/docs": "reference.html"}
FILES = "/static"
# On Windows, Python takes these from the registry, where other programs may have changed them.
MEDIA_TYPES = {
    ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"
}  # fmt: skip


class Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response


def add_pages(app: FastAPI) -> None:
    for suffix, kind in MEDIA_TYPES.items():
        mimetypes.add_type(kind, suffix)
    files = Files(packages=[("tracker", "dashboard"), ("fastapi_offline", "static")])

    async def page(request: Request) -> Response:
        return await files.get_response(PAGES[request.url.path], request.scope)

    for path in PAGES:
        app.add_route(path, page, include_in_schema=False)
    app.mount(FILES, files)
