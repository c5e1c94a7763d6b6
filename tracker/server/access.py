"""Who may call: programs on this machine, or whoever has a token. Never another site's page."""

import asyncio
import base64
import ipaddress
from contextlib import suppress
from urllib.parse import quote, unquote

from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketDisconnect

from tracker.errors import TrackerError
from tracker.server.integrations.phones import ASTERISK_PATH, TWILIO_PATH, signed_by_twilio
from tracker.server.problems import as_notice, problem
from tracker.server.transports.pages import FILES, PAGES
from tracker.settings import POLL_S, Role, Serving
from tracker.store.tokens import Tokens, hashed

COOKIE_S = 400 * 86400  # the longest that browsers allow: a wall display has no keyboard
FOR_EVERY_ROLE = ("/v1/session", "/openapi.json", "/v1/events/schema")
FOR_STREAMING = ("/v1/stream", "/v1/identify", "/v1/track", ASTERISK_PATH)
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")
REVOKED = TrackerError("unauthorized", "This token has been revoked.")


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def allows(role: Role, method: str, path: str) -> bool:
    if role == "admin" or path in FOR_EVERY_ROLE:
        return True
    if path in FOR_STREAMING:
        return role == "stream"
    return role == "view" and method in ("GET", "HEAD")


def _cookie_name(call: HTTPConnection) -> str:
    """Browsers share cookies between the ports of a host."""
    return "tracker" + "".join(filter(str.isdecimal, call.headers.get("host", "")[-5:]))


def _bearer(call: HTTPConnection) -> str | None:
    scheme, _, secret = call.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic" and call.scope["path"] == ASTERISK_PATH:
        with suppress(ValueError):  # the token is the password, under any user name
            return base64.b64decode(secret).decode().partition(":")[2]
    return secret.strip() if scheme.lower() == "bearer" else None


def remember(call: HTTPConnection, answer: Response, keep: bool) -> None:
    """Sets the cookie to the call's token, or clears it."""
    secret = quote(_bearer(call) or "", safe="") if keep else ""
    secure = call.headers.get("origin", call.url.scheme).startswith("https")
    age = COOKIE_S if secret else 0
    answer.set_cookie(
        _cookie_name(call), secret, age, secure=secure, httponly=True, samesite="strict"
    )


class Keys:
    """The tokens in force, held in memory so that no call waits for the database."""

    def __init__(self, tokens: Tokens, admin: str | None, required: bool) -> None:
        self._tokens, self.required = tokens, required
        self._given: dict[str, Role] = {hashed(admin): "admin"} if admin else {}
        self.reload()

    def reload(self) -> None:
        self.roles = {token.hash: token.role for token in self._tokens.all()} | self._given


class Access:
    """Middleware, so that it covers websockets and acts before a body is read."""

    def __init__(self, app: ASGIApp, keys: Keys, serving: Serving) -> None:
        self._app, self._keys, self._serving = app, keys, serving

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        call = HTTPConnection(scope)
        try:
            key = await self._admit(call)
        except TrackerError as error:
            scheme = 'Basic realm="tracker"' if scope["path"] == ASTERISK_PATH else "Bearer"
            challenge = {"WWW-Authenticate": scheme} if error.code == "unauthorized" else None
            return await problem(error.code, error.detail, headers=challenge)(scope, receive, send)
        if key and scope["type"] == "websocket":
            receive, send = self._until_revoked(key, receive, send)
        await self._app(scope, receive, send)

    async def _admit(self, call: HTTPConnection) -> str | None:
        """Gives the hash of the token that let the call in, if one did."""
        path, headers = call.scope["path"], call.headers
        if path in PAGES or path.startswith(f"{FILES}/"):
            return None
        if path.rstrip("/") == TWILIO_PATH:
            if signed_by_twilio(call, self._serving):
                return None
            detail = "The signature does not hold. Check --twilio-token and --public-url."
            raise TrackerError("forbidden", detail)
        host = headers.get("host", "")
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            raise TrackerError("foreign_origin", "Pages from other sites may not call this server.")
        # A page can point its own site's name at this machine, and then its Origin matches.
        local = is_loopback(host) or is_loopback(host.rpartition(":")[0])
        local = local and not any(name in headers for name in PROXY_HEADERS)

        bearer = _bearer(call)
        key = hashed(bearer or unquote(call.cookies.get(_cookie_name(call), "")))
        if bearer and key not in self._keys.roles:
            await asyncio.sleep(2 * POLL_S)  # it may have been made a moment ago
        role = self._keys.roles.get(key)
        if not role and not bearer and not self._keys.required and path != ASTERISK_PATH:
            call.state.role = "admin" if local else None
            if local or path == "/v1/health":
                return None
            detail = "Call this server as localhost and not through a proxy, or send a token."
            raise TrackerError("foreign_origin", detail)
        call.state.role = role
        if path == "/v1/health":
            return None
        if not role:
            raise TrackerError(
                "unauthorized", "Send a valid token as `Authorization: Bearer TOKEN`."
            )
        if not allows(role, call.scope.get("method", "GET"), path):
            raise TrackerError("forbidden", f"A token with the role `{role}` may not do this.")
        return key

    def _until_revoked(self, key: str, receive: Receive, send: Send) -> tuple[Receive, Send]:
        async def expel() -> None:
            with suppress(OSError, RuntimeError):
                await send({"type": "websocket.send", "text": as_notice(REVOKED).model_dump_json()})
                await send({"type": "websocket.close", "code": 1008})

        async def checked_receive() -> Message:
            if key in self._keys.roles:
                return await receive()
            await expel()
            return {"type": "websocket.disconnect", "code": 1008}

        async def checked_send(message: Message) -> None:
            if key in self._keys.roles:
                return await send(message)
            await expel()
            raise WebSocketDisconnect(1008)

        return checked_receive, checked_send
