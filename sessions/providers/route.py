"""How an endpoint is reached: the proxy and the certificates that a task's environment names for it."""

import ipaddress
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
ROUTE_VARIABLES = (*_PROXY_VARIABLES, *map(str.upper, _PROXY_VARIABLES), "SSL_CERT_FILE", "SSL_CERT_DIR")


@dataclass(frozen=True)
class Route:
    proxy: str = field(default="", repr=False)  # it may hold a password
    proxy_source: str = ""  # the variable that named it
    certificate_file: str = ""
    certificate_folder: str = ""

    @property
    def proxy_label(self) -> str:
        address = self.proxy.partition("://")[2].rpartition("@")[2].rstrip("/")
        return f"the proxy {address} from {self.proxy_source}"


def route_to(base_url: str, env: Mapping[str, str]) -> Route:
    url = urlsplit(base_url)
    host, port = (url.hostname or "").rstrip("."), url.port or (443 if url.scheme == "https" else 80)
    source, proxy = _first(env, f"{url.scheme}_proxy", "all_proxy") or _system_proxy(url.scheme, env)
    exempt = re.findall(r"[^\s,]+", (_first(env, "no_proxy") or ("", ""))[1].lower())
    if not proxy or is_this_machine(host) or any(_covers(entry, host, port) for entry in exempt):
        source = proxy = ""
    elif "://" not in proxy:
        proxy = f"http://{proxy}"
    proxy = re.sub(r"^socks://", "socks5://", proxy)  # as GNOME writes it
    if url.scheme != "https" and not proxy.startswith("https:"):
        return Route(proxy, source)
    return Route(proxy, source, _path(env, "SSL_CERT_FILE"), _path(env, "SSL_CERT_DIR"))


def _first(env: Mapping[str, str], *names: str) -> tuple[str, str] | None:
    """The first that is set, with its value. Lower case wins, as in curl."""
    spellings = (spelling for name in names for spelling in (name, name.upper()))
    return next(((name, value) for name in spellings if (value := env.get(name, "").strip())), None)


def _system_proxy(scheme: str, env: Mapping[str, str]) -> tuple[str, str]:
    if sys.platform != "darwin" or _first(env, *_PROXY_VARIABLES):
        return "", ""
    import urllib.request

    return "System Settings", vars(urllib.request)["getproxies_macosx_sysconf"]().get(scheme, "")


@lru_cache(maxsize=64)
def is_this_machine(host: str) -> bool:
    """To a proxy, such an address means the proxy's own machine."""
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host.rpartition(".")[2] == "localhost"


def _covers(entry: str, host: str, port: int) -> bool:
    """An entry of NO_PROXY is `*`, a domain, an address or a range of addresses, and may end with a port."""
    entry = entry.rpartition("://")[2].rstrip("/")
    if with_port := re.fullmatch(r"(\[.+\]|[^:]+):(\d{1,5})", entry):
        return int(with_port[2]) == port and _covers(with_port[1], host, port)
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    return entry == "*" or f".{host}".endswith(f".{entry.strip('*.')}")


def _path(env: Mapping[str, str], variable: str) -> str:
    """A relative path starts where the user's shell was, which is not where the supervisor is."""
    return str(Path(env.get("PWD", ""), path)) if (path := env.get(variable)) else ""
