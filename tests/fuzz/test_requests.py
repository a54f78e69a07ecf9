"""Whatever a browser or an AG-UI client sends, `serve` answers it without a fault of its own."""

import contextlib
import http.client
import json
from urllib.parse import urlencode, urlsplit

from tests.fuzz.damage import replaced, some_of, spoilings
from tests.support.front_end import FrontEnd
from tests.support.scripts import finish, write


def sound_requests(task, fingerprint):
    one, file = {"task": task.id}, {"path": "a.txt", "fingerprint": fingerprint}
    wanted = one | file | {"read": task.tree, "at": 0, "name": "a", "last_read": "a"}
    parts = ("step", "output", "diff", "files", "lines", "comment", "plan", "merge")
    deeds = {
        "start": {"text": "a", "worker": "agent none", "files": [{"name": "a", "data": "YQ=="}]},
        "answer": one | {"pending": "gone", "text": "a"},
        "comment": one | file | {"line": 0, "text": "a"},
        "uncomment": one | {"comment": "a"},
        "send_comments": one | {"pending": "gone", "comments": "a"},
        "unmerge": one | {"commit": "a"},
    }
    message = {"id": "a", "role": "user", "content": "a"}
    run = {"threadId": "a", "runId": "a", "messages": [message], "forwardedProps": {"attempts": 0, "agent": "none"}}
    return {
        **{f"GET /api/parts/{name}": dict(wanted) for name in parts},
        "GET /api/screen": one | {"events": 1, "filter": "a", "has": "a"},
        **{f"PUT /api/actions/{name}": deed | {"do": name} for name, deed in deeds.items()},
        "POST /": run,
    }


def send(served, method, route, body=None):
    with contextlib.closing(http.client.HTTPConnection(urlsplit(served.url).netloc, timeout=120)) as link:
        link.request(method, route, body, {"Authorization": f"Bearer {served.token}"})
        with link.getresponse() as response:
            return response.status, response.readline() if "screen" in route else response.read()


def test_any_request(project):
    task = project.done(write("a.txt"), finish())
    requests, faults = sound_requests(task, project.client.diff(task.id).fingerprints["a.txt"]), []
    cases = [(path, odd) for path, odd in spoilings(requests) if len(path) > 1]
    with FrontEnd(project) as served:
        for number, (path, odd) in enumerate(some_of(cases, 60)):
            (method, route), values = path[0].split(), replaced(requests, path, odd)[path[0]]
            if method == "GET":
                query = urlencode(values, errors="surrogatepass")[:50_000]
                status, said = send(served, method, f"{route}?{query}")
            else:
                status, said = send(
                    served, method, f"{route}{number}" if method == "PUT" else route, json.dumps(values)
                )
            if status not in (200, 202, 400, 409) or b"A bug" in said or b"Errno" in said:
                faults.append(f"{path} {odd!r:.20}: {status} {said[:150]}")
        assert not faults, "\n".join(faults)
        assert send(served, "PUT", "/api/actions/deep", '{"a":' + "[" * 100_000)[0] == 400
