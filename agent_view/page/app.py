"""The page's routes. Who may call them is settled in `agent_view.web`."""

from pathlib import Path
from typing import TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from agent_view.blocking import call
from agent_view.page import colours
from agent_view.page.deeds import Deed
from agent_view.page.live import LiveTasks
from agent_view.page.nodes import flat
from agent_view.page.parts import PageParts, Wanted
from agent_view.page.receipts import Receipt, Receipts
from agent_view.page.screens import listing
from agent_view.page.streaming import ScreenStreams, Sight
from agent_view.page.uploads import MAX_UPLOAD_BYTES
from sessions.client import AgentViewError, Client

_STATIC = Path(__file__).parent / "static"
_MAX_BODY_BYTES = MAX_UPLOAD_BYTES * 3 // 2  # files travel as base64
_COMPRESSED = [Middleware(GZipMiddleware, compresslevel=5)]
_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError, ClientDisconnect)
_T = TypeVar("_T")


def shell() -> list[BaseRoute]:
    """The same for everyone, so they need no token."""
    return [
        Route("/", lambda _: FileResponse(_STATIC / "index.html")),
        Route("/static/colours.css", lambda _: Response(colours.stylesheet(), media_type="text/css")),
        Mount("/static", StaticFiles(directory=_STATIC), middleware=_COMPRESSED),
    ]


def api(client: Client, banner: str | None = None) -> ASGIApp:
    live, receipts = LiveTasks(client), Receipts()
    streams, parts = ScreenStreams(client, live, banner), PageParts(client, live)

    async def screen(request: Request) -> Response:
        return StreamingResponse(streams.lines(_query(request, Sight)), media_type="application/x-ndjson")

    async def title(_: Request) -> Response:
        await live.keep_up()
        return _json(listing.title(listing.in_need(live.tasks), live.repository))

    async def part(request: Request) -> Response:
        if not (make := parts.by_name.get(request.path_params["name"])):
            raise HTTPException(404)
        await live.keep_up()
        wanted = _query(request, Wanted)
        return _json(await call(lambda: list(flat([make(wanted)]))))

    async def act(request: Request) -> Response:
        deed: Deed = msgspec.json.decode(await request.body(), type=Deed, strict=False)
        return _receipt(await receipts.once(request.path_params["key"], lambda: deed.run(client)))

    async def settle(request: Request) -> Response:
        return _receipt(await receipts.settle(request.path_params["key"]))

    async def mark_read(request: Request) -> Response:
        await call(client.mark_read, request.path_params["task"])
        return _json(None)

    routes = [
        Route("/screen", screen),
        Route("/title", title),
        Route("/parts/{name}", part),
        Route("/actions/{key}", act, methods=["PUT"]),
        Route("/actions/{key}", settle, methods=["POST"]),
        Route("/read/{task}", mark_read, methods=["PUT"]),
    ]
    refusals = dict.fromkeys((AgentViewError, *_UNREADABLE), _refusal)
    return Starlette(routes=routes, middleware=_COMPRESSED, exception_handlers=refusals, max_body_size=_MAX_BODY_BYTES)


def _query(request: Request, shape: type[_T]) -> _T:
    return msgspec.convert(dict(request.query_params), shape, strict=False)


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def _receipt(receipt: Receipt | None) -> Response:
    return _json(receipt, 200 if receipt else 202)


def _refusal(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 409 if isinstance(error, AgentViewError) else 400)
