import socket
from urllib.parse import urlsplit

import pytest

from agent_view.demo.server import serving

REQUEST = b'POST /v1/chat/completions HTTP/1.1\r\nX-Agent-View-Purpose: title\r\nContent-Length: 8\r\n\r\n{"a": 1}'


def send_and_hang_up(url, data):
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=60) as link:
        link.sendall(data)
        link.shutdown(socket.SHUT_WR)
        return link.makefile("rb").read()


@pytest.mark.parametrize("last", [b"Purpose: ", b"Length: ", b"\r\n\r\n", b'{"a"'])
def test_a_request_that_is_cut_off_prints_nothing(capfd, last):
    with serving(0) as url:
        assert send_and_hang_up(url, REQUEST[: REQUEST.index(last) + len(last)]) == b""
        assert send_and_hang_up(url, REQUEST).endswith(b"data: [DONE]\n\n")
    assert capfd.readouterr() == ("", "")
