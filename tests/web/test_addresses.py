import socket
from types import SimpleNamespace

import psutil
import pytest
import segno

from agent_view.web import reach
from agent_view.web.qr import qr_lines
from sessions.public_url import public_url


@pytest.mark.parametrize(
    ("typed", "spelt"),
    [
        (" HTTPS://Box.Example.ts.net:443\n", "https://box.example.ts.net/"),
        ("http://[::1]:9000/", "http://[::1]:9000/"),
        ("https://box:80/agents", "https://box:80/agents/"),
    ],
)
def test_a_url_is_spelt_as_a_browser_does(typed, spelt):
    assert public_url(typed) == spelt


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "box",
        "ftp://box",
        "https://me@box",
        "https://box/#token=x",
        "http://box:99999",
        "http://[.]",
        "http://b\x1b",
    ],
)
def test_what_is_no_such_url_is_refused(typed):
    with pytest.raises(ValueError, match="should be an address"):
        public_url(typed)


def test_every_interface_stands_for_the_one_that_a_phone_is_on(monkeypatch):
    def entry(address):
        return SimpleNamespace(family=socket.AF_INET6 if ":" in address else socket.AF_INET, address=address, ptp=None)

    interfaces = {
        "lo": [entry("127.0.0.1"), entry("::1")],
        "eth0": [entry("10.0.0.2")],
        "docker0": [entry("172.17.0.1")],
        "tailscale0": [entry("100.64.0.7")],
        "wlan0": [entry("169.254.1.1"), entry("192.168.1.20"), entry("fe80::1%wlan0"), entry("fd00::20")],
    }
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: interfaces)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: {it: SimpleNamespace(isup=it != "eth0") for it in interfaces})
    assert [reach.name_for(host, host) for host in ("0.0.0.0", "::")] == ["192.168.1.20", "fd00::20"]
    assert reach.name_for("box.lan", "10.0.0.2") == "box.lan"
    del interfaces["wlan0"]
    assert [reach.name_for(host, host) for host in ("0.0.0.0", "::")] == ["100.64.0.7", "::1"]


@pytest.mark.parametrize(
    ("bound", "link", "warns"),
    [
        ("127.0.0.1", "http://localhost:1/", False),
        ("::1", "https://box/", False),
        ("127.0.0.1", "http://box/", True),
        ("0.0.0.0", "https://box/", True),
    ],
)
def test_plain_http_beyond_loopback_is_warned_of(bound, link, warns):
    assert bool(reach.warning(bound, link)) == warns


def test_the_lines_draw_the_code_with_its_margin():
    lines = qr_lines("http://box/", margin=2)
    drawn = [[int(block in dark) for block in line] for line in lines for dark in ("▀█", "▄█")]
    *rows, below = drawn
    assert rows == [list(row) for row in segno.make_qr("http://box/", error="L").matrix_iter(border=2)]
    assert not any(below)
