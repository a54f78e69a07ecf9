"""The HTTP side of AG-UI: a stream of events for each run."""

from collections.abc import AsyncIterator, Callable

import anyio.to_thread
from ag_ui.core import RunAgentInput
from ag_ui.encoder import EventEncoder
from pydantic import ValidationError
from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from agent_view.agui.run import Run, explain
from agent_view.agui.threads import Threads
from sessions.client import Client

MAX_BODY_BYTES = 10_000_000


def application(client: Client, check_token: Callable[[Request], Response | None]) -> Starlette:
    threads = Threads(client)

    async def run(request: Request) -> Response:
        if refusal := check_token(request):
            return refusal
        try:
            asked = RunAgentInput.model_validate_json(await request.body())
        except ValidationError as error:
            return PlainTextResponse(f"The body is not an AG-UI RunAgentInput. {explain(error)}", 400)
        except ClientDisconnect:
            return Response(status_code=400)
        return EventSourceResponse(_stream(Run(client, threads, asked)), sep="\n")

    middleware = [Middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["POST"], allow_headers=["*"])]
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
