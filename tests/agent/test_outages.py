"""A model that is down, and requests that fail after they have begun."""

import threading

import pytest

from sessions.events import Notice, Reply
from tests.providers.proxies import HOST, Proxy
from tests.support.installs import Install
from tests.support.model_server import ModelServer
from tests.support.project import eventually
from tests.support.scripts import Turn, finish, spoilt, write

CONFIG = """
[providers.local]
base_url = "{url}"
api = "{api}"

[models.scripted]
provider = "local"
prices = {{ input = 3, output = 15 }}
"""


def hasty_install(folder):
    """Its retries take milliseconds."""
    install = Install.of_this_code(folder)
    install.edit("sessions/providers/models.py", "first_backoff: float = 0.5", "first_backoff: float = 0.001")
    return install


@pytest.fixture
def shared_home(module_home):
    """Its supervisor is of the hasty install."""
    return module_home


@pytest.fixture
def hasty(project):
    if not project.client.supervisor_pid():
        hasty_install(project.folder / "install").cli(project, "list")
    return project


@pytest.mark.parametrize("status", [503, 429])
def test_a_task_waits_out_an_outage_and_says_so_once(hasty, status):
    back = threading.Event()
    script = hasty.model.script(lambda _: finish() if back.is_set() else Turn(status=status, error="Down"))
    task = hasty.start(script)
    eventually(lambda: len(script.seen) > 20)
    assert hasty.client.task(task.id).state == "running"
    back.set()
    hasty.rest(task)
    assert ["keeps trying" in notice.text for notice in hasty.events(task, Notice)] == [True]


def test_a_wrong_address_is_named_and_mending_it_is_enough(hasty):
    (gone := ModelServer()).close()
    hasty.configure(CONFIG.format(url=gone.url, api="chat"))
    task = hasty.start(hasty.model.script(finish()))
    assert "Check the address" in eventually(lambda: hasty.events(task, Notice))[0].text
    hasty.configure(CONFIG.format(url=hasty.model.url, api="chat"))
    hasty.rest(task)


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_tasks_wait_for_a_proxy_that_is_down(hasty, scheme):
    (gone := Proxy(0)).close()
    hasty.env |= {"OPENAI_BASE_URL": f"http://{HOST}/v1", "ALL_PROXY": f"{scheme}://{gone.address}"}
    tasks = [hasty.start(hasty.model.script(finish())) for _ in range(2)]
    cause = f"the proxy {gone.address} from ALL_PROXY"
    eventually(lambda: all(any(cause in notice.text for notice in hasty.events(task, Notice)) for task in tasks))
    back = Proxy(hasty.model.server_port, gone.port)
    assert [hasty.rest(task).state for task in tasks] == ["done", "done"]
    back.close()


def test_one_continue_resumes_every_task_that_a_spent_quota_paused(hasty):
    scripts = [hasty.model.script(Turn(status=402, error="Insufficient Balance"), finish()) for _ in range(3)]
    tasks = [hasty.rest(hasty.start(script), "needs_input") for script in scripts]
    hasty.cli("continue", *(task.id for task in tasks))
    assert [task.state for task in map(hasty.rest, tasks)] == ["done"] * 3


def test_the_limit_on_time_holds_during_an_outage(hasty):
    task = hasty.start(hasty.model.script(Turn(status=503, error="Down")), max_minutes=0.01)
    assert hasty.rest(task, "needs_input").pending.kind == "limit"


def test_it_stalls_in_the_end(lone):
    install = hasty_install(lone.folder / "install")
    install.edit("sessions/agent/loop.py", "_OUTAGE_MINUTES = 60", "_OUTAGE_MINUTES = 0.001")
    install.cli(lone, "list")
    task = lone.start(lone.model.script(Turn(status=503, error="Down")))
    assert lone.rest(task, "needs_input").pending.kind == "stalled"


def test_an_address_that_does_not_speak_tls_fails_the_task(hasty):
    hasty.configure(CONFIG.format(url=hasty.model.url.replace("http:", "https:"), api="chat"))
    assert "SSL" in hasty.rest(hasty.start(hasty.model.script(finish())), "failed").error


def test_replies_that_are_always_garbled_still_fail_the_task(hasty):
    assert "cannot be read" in hasty.rest(hasty.start(hasty.model.script(spoilt(finish(), "garble"))), "failed").error


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_a_failed_requests_tokens_and_cost_count(hasty, api):
    hasty.configure(CONFIG.format(url=hasty.model.url, api=api))
    talkative = Turn("word " * 200, write("new.txt").calls)
    task = hasty.done(Turn(status=503, error="Busy"), spoilt(talkative, "drop"), finish())
    (reply,) = hasty.events(task, Reply)
    assert 1.5 < task.usage.input_tokens / reply.usage.input_tokens < 2.5
    assert task.usage.output_tokens > reply.usage.output_tokens and task.usage.cost > 1.5 * reply.usage.cost
