"""The address by which a browser reaches `serve`, as `--url` or `config.toml` gives it."""

import contextlib
import re
from urllib.parse import urlsplit

_SHAPE = re.compile(r"https?://([\w.-]+|\[[\da-f:.]+\])(:\d+)?(/[\w.~%/-]*)?", re.ASCII | re.IGNORECASE)
_USUAL_PORTS = {"http": 80, "https": 443}
_MOST_CHARACTERS = 300


def public_url(text: str) -> str:
    """Spelt as a browser spells it, so that it can be compared with an `Origin`. It ends in a slash."""
    if len(text := text.strip()) > _MOST_CHARACTERS:
        raise ValueError(f"should have at most {_MOST_CHARACTERS} characters")
    with contextlib.suppress(ValueError):
        if _SHAPE.fullmatch(text) and (parts := urlsplit(text)).hostname and parts.port != 0:
            port = None if parts.port == _USUAL_PORTS[parts.scheme] else parts.port
            return f"{origin(parts.scheme, parts.hostname, port)}{parts.path.rstrip('/')}/"
    raise ValueError("should be an address such as https://box.example.ts.net, with no user name, query or fragment")


def origin(scheme: str, host: str, port: int | None) -> str:
    return f"{scheme}://{f'[{host}]' if ':' in host else host}{f':{port}' if port else ''}"
