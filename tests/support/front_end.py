"""`agent-view serve` on a project, and a bare AG-UI client for it."""

import contextlib
import http.client
import json
import subprocess
import uuid
from urllib.parse import urlsplit

from tests.support.project import COMMAND


def user(text):
    return {"id": uuid.uuid4().hex, "role": "user", "content": text}


class FrontEnd:
    def __init__(self, project, port=0, program=COMMAND, stderr=None):
        command = [program, "serve", "--port", str(port)]
        self.server = subprocess.Popen(
            command, cwd=project.repo, env=project.env, stdout=subprocess.PIPE, stderr=stderr
        )
        address = json.loads(self.server.stdout.readline())
        self.url, self.token, self.page = address["url"], address["token"], address["page"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.terminate()
        self.server.communicate(timeout=60)

    @contextlib.contextmanager
    def request(self, body=b"", headers=None, method="POST"):
        with contextlib.closing(http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=120)) as link:
            link.request(method, "/", body, {"Authorization": f"Bearer {self.token}", **(headers or {})})
            with link.getresponse() as response:
                yield response

    @contextlib.contextmanager
    def stream(self, *messages, thread="thread", **more):
        body = {"threadId": thread, "runId": uuid.uuid4().hex, "messages": messages, **more}
        with self.request(json.dumps(body).encode()) as response:
            assert response.status == 200, response.read()
            yield (json.loads(line.removeprefix(b"data:")) for line in response if line.startswith(b"data:"))

    def run(self, *messages, **more):
        with self.stream(*messages, **more) as events:
            return list(events)
