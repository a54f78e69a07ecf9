"""The process that delivers one notification. It outlives the supervisor, so neither waits for the other.

It reads a `Parcel` from its input and prints a finding for each notifier. URLs are secret, so no finding has one.
"""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

import msgspec

from sessions.reports import Finding
from sessions.text import as_displayed

_URL = re.compile(r"\b\w++://\S+")
_OUTPUT_BYTES = 100_000


class Parcel(msgspec.Struct, frozen=True, kw_only=True):
    title: str
    text: str
    json_lines: bytes
    command: tuple[str, ...]
    urls: tuple[str, ...]
    seconds: float
    failures_file: str


def deliver(parcel: Parcel) -> list[Finding]:
    """All notifiers at once."""
    threads = ThreadPoolExecutor(1 + len(parcel.urls))
    ran = [threads.submit(_run, parcel)] if parcel.command else []
    try:
        posts = _start_posts(parcel, threads) if parcel.urls else {}
    except ImportError:
        return [*(each.result() for each in ran), _finding("Apprise", "cannot be loaded. Install Agent View again")]
    wait(posts.values(), parcel.seconds)
    late = f"gave no answer in {parcel.seconds:g} seconds"
    posted = [_finding(name, post.result() if post.done() else late) for name, post in posts.items()]
    return [each.result() for each in ran] + posted


def _run(parcel: Parcel) -> Finding:
    name = f"`{Path(parcel.command[0]).name}`"
    argv = [str(Path.home() / word[2:]) if word.startswith("~/") else word for word in parcel.command]
    # In UTF-8, since the locale may have no way to write them.
    env = {**os.environb, b"AGENT_VIEW_TITLE": parcel.title.encode(), b"AGENT_VIEW_TEXT": parcel.text.encode()}
    # Files, since a pipe would make us wait for a command that reads nothing, or that leaves a child behind.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(parcel.json_lines)
        given.seek(0)
        try:
            process = subprocess.Popen(argv, stdin=given, stdout=output, stderr=output, env=env, start_new_session=True)
            problem = f"exited with status {status}" if (status := process.wait(parcel.seconds)) else None
        except OSError as error:
            problem = f"could not be started: {error.strerror}"
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            problem = f"was ended after {parcel.seconds:g} seconds"
        output.seek(0)
        said = _URL.sub("[URL]", as_displayed(output.read(_OUTPUT_BYTES).decode(errors="replace")))
    return _finding(name, problem, said[-1000:])


def _start_posts(parcel: Parcel, threads: ThreadPoolExecutor) -> dict[str, Future[str | None]]:
    import apprise

    def post(service: apprise.Apprise) -> str | None:
        """What went wrong, if anything did. Of Apprise's own words only a status is safe to repeat."""
        if not service:
            return "is not one that Apprise can use. See appriseit.com for each service's form"
        log: list[str] = []
        with contextlib.suppress(Exception):
            if service.notify(
                parcel.text, parcel.title, body_format="text", log_callback=lambda entry, _: log.append(entry.message)
            ):
                return None
        status = re.search(r"\berror=([1-5]\d\d)\b", " ".join(log))
        return f"answered with status {status[1]}" if status else "could not be reached, or refused the message"

    posts = {}
    for number, url in enumerate(parcel.urls, 1):
        service = apprise.Apprise()
        with contextlib.suppress(Exception):
            service.add(url)
        name = f"URL {number}, for {service[0].service_name}," if service else f"URL {number}"
        posts[name] = threads.submit(post, service)
    return posts


def _finding(name: str, problem: str | None, output: str = "") -> Finding:
    if problem:
        return Finding("notify", "error", f"{name} {problem}.", output)
    return Finding("notify", "ok", f"{name} took the message.")


def keep_failures(file: Path, findings: list[Finding]) -> None:
    if failures := [finding for finding in findings if finding.level == "error"]:
        with contextlib.suppress(OSError):
            file.write_bytes(msgspec.json.encode((time.time(), failures)))


def main() -> None:
    parcel = msgspec.json.decode(sys.stdin.buffer.read(), type=Parcel)
    findings = deliver(parcel)
    keep_failures(Path(parcel.failures_file), findings)
    sys.stdout.buffer.write(msgspec.json.encode(findings))
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)  # without waiting for a thread that hangs
