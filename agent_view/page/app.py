"""The page's files, and the calls behind it."""

from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp

from sessions.client import Client

_HTML = '<!doctype html><meta name="viewport" content="width=device-width"><title>Agent View</title>'


def shell() -> list[BaseRoute]:
    return [Route("/", lambda _: HTMLResponse(_HTML))]


def api(client: Client, banner: str | None = None) -> ASGIApp:
    return Starlette()
