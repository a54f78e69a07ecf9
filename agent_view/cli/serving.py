"""`serve`, and the demo, which can be served too."""

import contextlib
import json
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated

import typer

from agent_view.cli.output import tell
from sessions.client import Client

PortOption = Annotated[
    int | None, typer.Option(metavar="N", min=0, max=65535, help="0, the default, takes any free port.")
]
HostOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Where to listen. The default is 127.0.0.1.")]
UrlOption = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="The address of a proxy to it, such as Tailscale's.")
]

_BLACK_ON_WHITE = "\x1b[38;5;16;48;5;231m{}\x1b[0m"  # themes change only the first sixteen colours


def serve(port: PortOption = None, host: HostOption = None, url: UrlOption = None) -> None:
    """Serve the tasks to a browser or a phone.

    It serves the page and AG-UI until Ctrl+C. The first line of output has the addresses and the token.
    """
    _serve(Client(), host=host, port=port, url=url)


def demo(
    page: Annotated[bool, typer.Option("--page", help="Serve it to a browser. The options below imply this.")] = False,
    port: PortOption = None,
    host: HostOption = None,
    url: UrlOption = None,
) -> None:
    """Take a tour that needs no key and no network.

    It uses a scratch repository and a scripted model.
    """
    from agent_view.demo.tour import run_demo

    served = page or (port, host, url) != (None, None, None)
    run_demo(partial(_serve, host=host, port=port, url=url) if served else None)


def _serve(client: Client, banner: str | None = None, *, host: str | None, port: int | None, url: str | None) -> None:
    from agent_view.web.reach import advice
    from agent_view.web.server import WebServer

    with contextlib.ExitStack() as stack:
        server = stack.enter_context(WebServer(client, host=host, port=port, url=url, banner=banner))
        problem = client.settings().problem
        wait_for_ending = stack.enter_context(_endings_caught())
        print(json.dumps({"url": server.url, "token": server.token, "page": server.page}), flush=True)
        with contextlib.suppress(OSError):  # a program that wants only the first line may have closed the pipe
            _draw_code(server.page)
            tell(f"{server.page}\n{advice(server.page)}")
            for warning in filter(None, (server.warning, problem)):
                tell(f"Warning: {warning}")
        ending = wait_for_ending()
    signal.raise_signal(ending)  # now that the server has stopped, it does what it would have done


@contextlib.contextmanager
def _endings_caught() -> Iterator[Callable[[], int]]:
    """Gives a function that waits for a signal to end, and returns its number."""
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    heard, told = socket.socketpair()
    with heard, told, contextlib.ExitStack() as stack:
        # Any thread may take a signal, and its handler would then not run until this thread happened to wake.
        told.setblocking(False)
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(told.fileno()))
        for number in (signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: None))
        yield lambda: heard.recv(1)[0]


def _draw_code(page: str) -> None:
    from agent_view.web.qr import qr_lines

    if sys.stderr.encoding.lower().startswith("utf"):
        style = _BLACK_ON_WHITE if sys.stderr.isatty() else "{}"
        print(*map(style.format, qr_lines(page, margin=3)), sep="\n", file=sys.stderr)
