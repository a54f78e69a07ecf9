"""Which address a phone can use, and what to tell the user about it."""

import ipaddress
import socket
from urllib.parse import urlsplit

import psutil

# Networks of containers and virtual machines, which no phone is on
_INNER = ("docker", "br-", "bridge", "veth", "virbr", "vmnet", "vboxnet", "lxc", "lxd", "podman", "cni", "flannel")


def name_for(host: str, bound: str) -> str:
    """The host as it was given, unless that stands for every interface."""
    address = ipaddress.ip_address(bound)
    if not address.is_unspecified:
        return host
    family, loopback = (socket.AF_INET6, "::1") if address.version == 6 else (socket.AF_INET, "127.0.0.1")
    running = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = [
        (name.startswith(_INNER), bool(entry.ptp) or name.startswith("tailscale"), entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in running and entry.family == family and _is_routable(entry.address)
    ]
    return min(found, key=lambda one: one[:2])[2] if found else loopback


def warning(bound: str, link: str) -> str | None:
    if _is_loopback(bound) and (link.startswith("https:") or _is_local(link)):
        return None
    return "This is plain HTTP, so whoever watches the network can take the token."


def advice(page: str) -> str:
    tunnel = " A phone needs an SSH tunnel or Tailscale to reach it: see docs/page.md." if _is_local(page) else ""
    return f"Whoever has this address can run commands as you.{tunnel}"


def _is_local(link: str) -> bool:
    return _is_loopback(urlsplit(link).hostname or "")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_routable(text: str) -> bool:
    address = ipaddress.ip_address(text)
    return not (address.is_loopback or address.is_link_local)
