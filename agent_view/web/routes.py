"""Sends each request to AG-UI, the page's files or the page's API, past the checks that each of them needs."""

from collections.abc import Callable

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agent_view.agui import server as agui
from agent_view.page.app import api, shell
from agent_view.web.access import WebAccess
from sessions.client import Client

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob:",
    "frame-ancestors 'none'",
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_STRICT = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",  # data stays off the disk, and an upgrade leaves no old script behind
}


def application(client: Client, access: WebAccess, banner: str | None) -> ASGIApp:
    data = _checked(api(client, banner), access.check_origin, access.check_token)
    routes = [Mount("/api", data), *shell()]
    page = _with_headers(_checked(Starlette(routes=routes), access.check_names), _STRICT)
    threads = _checked(agui.application(client, access.check_token), access.check_names)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        is_agui = scope["path"] == "/" and scope["method"] not in ("GET", "HEAD")
        await (threads if is_agui else page)(scope, receive, send)

    return route


def _checked(app: ASGIApp, *checks: Callable[[Request], Response | None]) -> ASGIApp:
    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        refusals = (check(Request(scope)) for check in checks)
        await (next(filter(None, refusals), None) or app)(scope, receive, send)

    return checked


def _with_headers(app: ASGIApp, headers: dict[str, str]) -> ASGIApp:
    async def with_headers(scope: Scope, receive: Receive, send: Send) -> None:
        async def add(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await app(scope, receive, add)

    return with_headers
