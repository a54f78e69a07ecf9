import contextlib
import http.client
import json
import uuid
from urllib.parse import urlsplit

from agent_view.page import commenting
from agent_view.views.diffs.patch import read_patch
from sessions.task import NOTHING_PENDING
from tests.storms.stage import CHECK, answered
from tests.storms.users.user import AT_MOST_ONCE, NEVER, ONCE, User
from tests.support.front_end import FrontEnd

_LOST = "The supervisor stopped before it answered"
_KILLS_OF_SERVE = 0.08  # for each action


class PageUser(User):
    """Acts through the page's routes, over a link that loses answers, and now and then kills `serve` in an action."""

    COUNTS = ("page actions", "page actions barred", "comments sent", "kills of serve")

    def work(self, calm):
        self.log = self.project.folder / "serve.log"
        self.serve()
        try:
            super().work(calm)
        finally:
            self.served.__exit__()
        assert "Traceback" not in self.log.read_text()

    def serve(self):
        while True:
            with self.log.open("ab") as log, contextlib.suppress(json.JSONDecodeError):
                self.served = FrontEnd(self.project, stderr=log)
                return
            assert _LOST in (said := self.log.read_text().splitlines()[-1]), said

    def round(self, number):
        task = self.start_on_page()
        text = f"Mind {uuid.uuid4()}"
        self.approve_until_done(task)
        done = self.act("message", task=task.id, pending=NOTHING_PENDING, text=text)
        self.stage.messages.append((task.id, text, ONCE if done else AT_MOST_ONCE))
        self.bar_a_message(task)
        self.send_comment(self.approve_until_done(task))
        tree = self.approve_until_done(task).tree
        self.act_until(task, "discarded", "discard", tree=tree)
        self.act("restore", task=task.id, kill=True if number == 0 else None)
        self.act_until(task, "done", "restore")
        self.act_until(task, "merged", "merge", tree=tree)
        if number % 2:
            self.act_until(task, "done", "unmerge", commit=self.look(task).landed.after)
            self.act_until(task, "merged", "merge", tree=tree)

    def start_on_page(self):
        """With no kill of `serve`, after which nobody could tell whether the task is still to come."""
        script = self.writer()
        while not (started := self.started_for(script)):
            self.act("start", text=script.prompt, check=CHECK, kill=False)
        return self.own(started[0], f"{script.tag}.txt")

    def approve_until_done(self, task):
        while (task := self.rest(task, None)).state != "done":
            assert task.pending and task.pending.kind == "approval", task
            self.act("approve", task=task.id, pending=task.pending.id)
        return task

    def bar_a_message(self, task):
        """The browser asks how it went while the action is still on its way."""
        key, text = uuid.uuid4().hex, f"Mind {uuid.uuid4()}"
        receipt = self.receipt("POST", key)
        deed = {"do": "message", "task": task.id, "pending": NOTHING_PENDING, "text": text}
        assert receipt["refused"] and self.receipt("PUT", key, deed) == receipt
        self.stage.messages.append((task.id, text, NEVER))
        self.stage.count("page actions barred")

    def send_comment(self, task):
        """As often as the page shows it as unsent."""
        (file,), text = read_patch(answered(self.client.diff, task.id)), f"Reword {uuid.uuid4()}"
        while not commenting.unsent(self.client, task.id):
            self.act("comment", task=task.id, path=file.change.path, fingerprint=file.fingerprint, line=-1, text=text)
        while unsent := commenting.unsent(self.client, task.id):
            (comment,) = unsent
            self.act("send_comments", task=task.id, pending=NOTHING_PENDING, comments=comment.name)
            self.approve_until_done(task)
        self.stage.messages.append((task.id, text, ONCE))
        self.stage.count("comments sent")

    def act_until(self, task, state, do, **fields):
        while self.look(task).state != state:
            if self.act(do, task=task.id, **fields, overtaken=lambda: self.look(task).state == state):
                assert self.look(task).state == state
        self.reached(task, state)

    def act(self, do, *, kill=None, overtaken=lambda: False, **fields):
        """Whether it is known to have been done. It may be refused only if an earlier try has done it since."""
        key, deed = uuid.uuid4().hex, {"do": do, **fields}
        if self.chance.random() < _KILLS_OF_SERVE if kill is None else kill:
            return self.kill_serve_during(key, deed)
        if self.chance.random() < 0.5:
            with self.request("PUT", key, deed):
                pass  # the answer is lost
        receipt = self.receipt("PUT", key, deed)
        assert self.receipt("PUT", key, deed) == receipt
        lost = _LOST in receipt["text"]
        assert not receipt["refused"] or lost or (do == "approve" and receipt["outdated"]) or overtaken(), receipt
        self.stage.count("page actions", not receipt["refused"])
        return not receipt["refused"]

    def kill_serve_during(self, key, deed):
        """The next one has forgotten the key, so it must refuse whoever repeats the action."""
        with self.request("PUT", key, deed) as link, self.served.server:
            link.sock.settimeout(self.chance.uniform(0.001, 0.1))
            with contextlib.suppress(TimeoutError):
                link.sock.recv(1)
            self.served.server.kill()
        token = self.served.token
        self.serve()
        with self.request("PUT", key, deed, token) as link:
            assert link.getresponse().status == 401
        self.stage.count("kills of serve")
        return False

    def receipt(self, method, key, deed=None):
        while True:
            with self.request(method, key, deed) as link, link.getresponse() as response:
                body = response.read()
            assert response.status in (200, 202), body
            if response.status == 200:
                return json.loads(body)

    @contextlib.contextmanager
    def request(self, method, key, deed, token=None):
        headers = {"Authorization": f"Bearer {token or self.served.token}"}
        with contextlib.closing(http.client.HTTPConnection(urlsplit(self.served.url).netloc, timeout=120)) as link:
            link.request(method, f"/api/actions/{key}", deed and json.dumps(deed).encode(), headers)
            yield link
