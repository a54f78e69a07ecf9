"""Who may call. Each check returns its refusal, or None."""

import secrets
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

_FOREIGN = "The Host or Origin is foreign. Use the address that `serve` printed. Behind a proxy, give it --url."


class WebAccess:
    def __init__(self, host: str, url: str | None) -> None:
        self.token = secrets.token_urlsafe(32)
        self._names = {"localhost", "127.0.0.1", "::1", host.lower()}
        self._proxy_origins = set()
        if url:
            parts = urlsplit(url)
            self._names.add(parts.hostname or "")
            self._proxy_origins.add(f"{parts.scheme}://{parts.netloc}")

    def check_names(self, request: Request) -> Response | None:
        """Refuses other sites' pages, and names that were made to resolve to this machine."""
        urls = (f"//{request.headers.get('host', '')}", *request.headers.getlist("origin"))
        own = {*self._names, request.scope["server"][0]}
        return None if own.issuperset(map(_host_name, urls)) else PlainTextResponse(_FOREIGN, 403)

    def check_origin(self, request: Request) -> Response | None:
        """Refuses every page but our own. A tunnel changes the port, so the Host says which one that is."""
        own = {*self._proxy_origins, f"{request.scope['scheme']}://{request.headers.get('host')}"}
        return None if own.issuperset(request.headers.getlist("origin")) else PlainTextResponse(_FOREIGN, 403)

    def check_token(self, request: Request) -> Response | None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and secrets.compare_digest(given.encode(), self.token.encode()):
            return None
        hint = "Send the token that `agent-view serve` printed, as a bearer token."
        return PlainTextResponse(hint, 401, {"WWW-Authenticate": "Bearer"})


def _host_name(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None
