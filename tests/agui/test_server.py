import contextlib
import json
import socket
from urllib.parse import urlsplit

import psutil

from agent_view.agui.server import MAX_BODY_BYTES
from agent_view.web.reach import advice
from tests.support.front_end import FrontEnd, user
from tests.support.project import eventually
from tests.support.scripts import Turn, finish


def test_strangers_and_bad_bodies_are_refused(front, project):
    body = json.dumps({"threadId": "t", "runId": "r", "messages": [user("Hello")]}).encode()
    cases = [
        (401, body, {"Authorization": ""}),
        (401, body, {"Authorization": "Bearer é"}),
        (403, body, {"Host": "site.example"}),
        (403, body, {"Host": "[broken"}),
        (403, body, {"Origin": "https://localhost.site.example"}),
        (403, body, {"Origin": "null"}),
        (413, b"", {"Content-Length": str(MAX_BODY_BYTES + 1)}),
        (400, b"{", {}),
        (400, b'{"threadId": "t"}', {}),
    ]
    for status, sent, headers in cases:
        with front.request(sent, headers) as response:
            assert response.status == status, headers
    assert urlsplit(front.url).hostname == "127.0.0.1"
    assert project.client.tasks() == []


def test_a_request_cut_off_in_its_body_prints_nothing(project, capfd):
    with FrontEnd(project) as front:
        head = f"POST / HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {front.token}\r\nContent-Length: 99\r\n"
        with socket.create_connection(("127.0.0.1", urlsplit(front.url).port), timeout=60) as link:
            link.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
            assert b"100 Continue" in link.recv(1024)
        with front.request(b"{") as response:
            assert response.status == 400
    assert capfd.readouterr().err.endswith(f"{advice(front.url)}\n")  # the last thing that it prints as it starts


def test_a_page_on_this_machine_may_call(front):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    with front.request(headers={"Origin": "http://localhost:3000", **asking}, method="OPTIONS") as response:
        assert (response.status, response.headers["Access-Control-Allow-Headers"]) == (200, "authorization")


def test_a_port_in_use_is_named(front, project):
    assert "--port" in project.cli("serve", "--port", str(urlsplit(front.url).port), status=1).stderr


def test_waiting_streams_hold_nobody_up_and_let_go_when_their_clients_leave(front, project, model):
    task = project.start(model.script(Turn(fault="mute")))

    def links_to_supervisor():
        return len(psutil.Process(front.server.pid).net_connections("unix"))

    with contextlib.ExitStack() as streams:
        for _ in range(50):
            events = streams.enter_context(front.stream(thread=task.id))
            next(event for event in events if event["type"] == "STATE_SNAPSHOT")
        assert front.run(user(model.script(finish()).prompt))[-1]["outcome"]["type"] == "success"
        held = links_to_supervisor()
    eventually(lambda: links_to_supervisor() <= held - 50)
    assert project.client.task(task.id).state == "running"
