import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from agent_view.web.qr import qr_lines
from tests.support.dashboard import dashboard


def connect(page):
    socket.create_connection(("127.0.0.1", urlsplit(page).port)).close()


async def test_a_key_serves_the_page_until_it_is_stopped_or_the_dashboard_closes(project):
    async def address():
        await user.press("b")
        await user.sees("Stop serving")
        await user.press("y")
        await user.sees(*qr_lines(user.app.clipboard, margin=2)[1:-1])
        return user.app.clipboard

    with socket.create_server(("127.0.0.1", 0)) as holder:
        taken = holder.getsockname()[1]
        project.configure(f'[serve]\nport = {taken}\nurl = "https://box.example.ts.net"')
        async with dashboard(project, size=(80, 24)) as user:
            first = await address()
            await user.sees(f"Port {taken} is taken")
            await user.press("escape")
            connect(first)
            assert await address() == first
            await user.press("s")
            await user.is_told("Stopped serving")
            with pytest.raises(ConnectionRefusedError):
                connect(first)
            holder.close()
            second = await address()
            assert second.startswith("https://box.example.ts.net/#token=")
    with pytest.raises(ConnectionRefusedError):
        connect(f"//127.0.0.1:{taken}")


def test_the_dashboard_starts_without_the_server():
    code = "import sys, agent_view.tui.app; print({'segno', 'starlette', 'uvicorn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
