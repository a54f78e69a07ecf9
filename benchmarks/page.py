"""The page in a real Chromium, from the real `serve`: what a first load weighs, and how soon a task and a diff show."""

import contextlib
import json
import statistics
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import psutil

import agent_view.page
from benchmarks.boards import board
from benchmarks.figures import Figure
from tests.support.browser import DEVICES, Visitor, launched
from tests.support.project import COMMAND

TASKS = 4  # of each kind. A `serve` opens none twice, so that nothing which it has kept can answer.
SERVES = 3  # for each device
FILES = 300
SETTLE = 300  # milliseconds before a tap, for what the last one set going
# Gives the milliseconds from the next click until a frame has been painted with the last such element in sight.
STOPWATCH = """selector => {
  window.taken = new Promise(done => addEventListener("click", ({ timeStamp }) => {
    const painted = new MessageChannel();
    painted.port1.onmessage = () => done(performance.now() - timeStamp);
    requestAnimationFrame(function look() {
      const element = [...document.querySelectorAll(selector)].at(-1);
      const shows = element?.checkVisibility({ visibilityProperty: true, contentVisibilityAuto: true });
      if (shows && element.getBoundingClientRect().top < innerHeight) painted.port2.postMessage(0);
      else requestAnimationFrame(look);
    });
  }, { once: true, capture: true }));
}"""


@contextlib.contextmanager
def serving(project):
    """The page's address, and the process."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with psutil.Popen([COMMAND, "serve"], cwd=project.repo, env=project.env, **pipes) as process:
        try:
            yield json.loads(process.stdout.readline())["page"], process
        finally:
            process.terminate()


def _received(visitor):
    """The bytes of each response from now on, with its headers, as they crossed the wire."""
    sizes, tools = Counter(), visitor.context.new_cdp_session(visitor.page)
    tools.on(
        "Network.responseReceived", lambda it: sizes.update({it["requestId"]: it["response"]["encodedDataLength"]})
    )
    tools.on("Network.dataReceived", lambda it: sizes.update({it["requestId"]: it["encodedDataLength"]}))
    tools.on("Network.loadingFinished", lambda it: sizes.__setitem__(it["requestId"], it["encodedDataLength"]))
    tools.send("Network.enable")
    return sizes


def _first_load(chromium, project):
    with serving(project) as (address, _), (visitor := Visitor(chromium, "phone")).context:
        sizes = _received(visitor)
        visitor.visit(address)
        visitor.page.wait_for_selector("a.row")
        visitor.page.wait_for_timeout(SETTLE)
        return sizes.total() / 1000


def _milliseconds(visitor, touched, awaited):
    visitor.page.wait_for_timeout(SETTLE)
    visitor.page.evaluate(STOPWATCH, awaited)
    visitor.touch(visitor.page.locator(touched))
    return visitor.page.evaluate("taken")


def _open(visitor, task):
    """How long its transcript takes, and then its diff."""
    visitor.page.evaluate("location.hash = '#/'")
    return (
        _milliseconds(visitor, f'a.row[data-task="{task.id}"]', f'.screen[data-task="{task.id}"] .activity > *'),
        _milliseconds(visitor, 'a[data-tab="diff"]', '.sum + .file .line[data-line="0"]'),
    )


def _openings(chromium, device, projects):
    """The times of each task that asks, by the size of its diff. The projects take turns."""
    with contextlib.ExitStack() as stack:
        turns = []
        for project in projects:
            address, _ = stack.enter_context(serving(project))
            stack.enter_context((visitor := Visitor(chromium, device)).context)
            visitor.visit(address)
            warm_up, *tasks = (task for task in project.client.tasks() if task.pending)
            _open(visitor, warm_up)  # or else imports would swell both sides alike
            turns += [(place / len(tasks), visitor, task) for place, task in enumerate(tasks)]
        return [(task.diff, _open(visitor, task)) for _, visitor, task in sorted(turns, key=lambda turn: turn[0])]


def _opening_figures(chromium, device, projects):
    transcripts, diffs = defaultdict(list), defaultdict(list)
    for _ in range(SERVES):
        for size, (transcript, diff) in _openings(chromium, device, projects):
            transcripts[size.added].append(transcript)
            diffs[size.added, size.files].append(diff)
    small, large = (statistics.median(transcripts[size]) for size in sorted(transcripts))
    yield Figure(f"Open a task, {device}: large / small", large, small, "ms", 2)
    small, one, many = (statistics.median(diffs[size]) for size in sorted(diffs))
    yield Figure(f"Open its diff, {device}: 20,000 lines in one file / 20 lines", one, small, "ms", 2)
    yield Figure(f"Open its diff, {device}: 20,000 lines in {FILES} files / 20 lines", many, small, "ms", 2)


def measure() -> list[Figure]:
    static = Path(agent_view.page.__file__).with_name("static").rglob("*.*")
    with (
        board(tasks=TASKS + 2, streaming=0, events=20, diff_lines=20, files=[1] * (TASKS + 1)) as small,
        board(tasks=500, streaming=0, events=10_000, diff_lines=20_000, files=[1, *[1, FILES] * TASKS]) as large,
        launched() as chromium,
    ):
        return [
            Figure("Static files, uncompressed / 150 kB", sum(it.stat().st_size for it in static) / 1000, 150, "kB", 1),
            Figure(f"First load, {TASKS + 2} tasks / 150 kB", _first_load(chromium, small), 150, "kB", 1),
            Figure("First load, 500 tasks / 150 kB", _first_load(chromium, large), 150, "kB", 1),
            *(figure for device in DEVICES for figure in _opening_figures(chromium, device, (small, large))),
        ]
