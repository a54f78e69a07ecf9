"""The HTTP side of AG-UI: who may call, and a stream of events for each run."""

import json
import secrets
import socket
from collections.abc import AsyncIterator
from urllib.parse import urlsplit

import anyio.to_thread
import uvicorn
from ag_ui.core import RunAgentInput
from ag_ui.encoder import EventEncoder
from pydantic import ValidationError
from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from agent_view.agui.run import Run, explain
from agent_view.agui.threads import Threads
from sessions.client import AgentViewError, Client

MAX_BODY_BYTES = 10_000_000


def serve(client: Client, host: str, port: int) -> None:
    """Print the address and a new token, then serve until interrupted."""
    token = secrets.token_urlsafe(32)
    app = _application(client, host, token)
    with _listen(host, port) as listener:
        name = f"[{host}]" if listener.family == socket.AF_INET6 else host
        print(json.dumps({"url": f"http://{name}:{listener.getsockname()[1]}/", "token": token}), flush=True)
        config = uvicorn.Config(app, log_level="warning", ws="none", lifespan="off", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise AgentViewError(f"Cannot listen on {host}, port {port}: {error}. Choose another with --port.") from error


def _application(client: Client, host: str, token: str) -> Starlette:
    threads = Threads(client)

    async def run(request: Request) -> Response:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(given.encode(), token.encode()):
            hint = "Send the token that `agent-view serve` printed, as a bearer token."
            return PlainTextResponse(hint, 401, {"WWW-Authenticate": "Bearer"})
        try:
            asked = RunAgentInput.model_validate_json(await request.body())
        except ValidationError as error:
            return PlainTextResponse(f"The body is not an AG-UI RunAgentInput. {explain(error)}", 400)
        except ClientDisconnect:
            return Response(status_code=400)
        return EventSourceResponse(_stream(Run(client, threads, asked)), sep="\n")

    middleware = [
        Middleware(_OwnHostsOnly, host),
        Middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["POST"], allow_headers=["*"]),
    ]
    return Starlette(routes=[Route("/", run, methods=["POST"])], middleware=middleware, max_body_size=MAX_BODY_BYTES)


async def _stream(run: Run) -> AsyncIterator[bytes]:
    events = map(EventEncoder().encode, run.events())
    # A run can wait for hours, so it has a thread of its own and takes none from the shared pool.
    own = anyio.CapacityLimiter(1)
    try:
        while event := await anyio.to_thread.run_sync(next, events, "", limiter=own, abandon_on_cancel=True):
            yield event.encode()
    finally:
        run.close()


class _OwnHostsOnly:
    """Refuses other sites' pages, and names that were made to resolve to this machine."""

    def __init__(self, app: ASGIApp, host: str) -> None:
        self._app = app
        self._names = {"localhost", "127.0.0.1", "::1", host.lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        named = {_host_name(url) for url in (f"//{headers.get('host', '')}", *headers.getlist("origin"))}
        allowed = named <= {*self._names, scope["server"][0]}
        refusal = PlainTextResponse("The Host or Origin is foreign. Use the address that `serve` printed.", 403)
        await (self._app if allowed else refusal)(scope, receive, send)


def _host_name(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None
