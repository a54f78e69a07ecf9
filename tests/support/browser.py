"""The browser page in a real Chromium, used as a person would: by what things are and what they are called."""

import contextlib
import re
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

DEVICES = {
    "phone": {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True},
    "desktop": {"viewport": {"width": 1280, "height": 800}},
}
at_both_sizes = pytest.mark.parametrize("device", DEVICES)

_PATIENCE = 60_000  # milliseconds
_FLAGS = ["--disable-gpu", "--disable-quic"]  # Playwright itself turns off what would call home
_TAP_AGAIN = """(button) => new MutationObserver((_, watch) => { watch.disconnect(); button.click(); })
    .observe(document.getElementById("toasts"), {childList: true})"""


@contextlib.contextmanager
def launched():
    """No async test can run meanwhile, since Playwright holds this thread's event loop."""
    path = shutil.which("chromium")
    expect.set_options(timeout=_PATIENCE)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=_FLAGS) as chromium:
        yield chromium


class Visitor:
    """Somebody at a browser with an empty profile. `faults` gathers errors, and requests to other origins."""

    def __init__(self, chromium, device):
        self.on_phone = device == "phone"
        self.faults = []
        self._origin = self._excused = None
        self.context = chromium.new_context(**DEVICES[device])
        self.context.set_default_timeout(_PATIENCE)
        self.context.on("console", self._note_message)  # where a breach of the content security policy is told too
        self.context.on("weberror", lambda thrown: self.faults.append(thrown.error.stack))
        self.context.on("request", self._note_request)
        self.page = self.context.new_page()
        self.sheet = self.page.get_by_role("dialog")
        self.tasks = self.page.get_by_role("navigation", name="Tasks")
        self.main = self.page.get_by_role("main")

    def visit(self, address):
        self._origin = f"http://{urlsplit(address).netloc}/"
        self.page.goto(address)

    def excuse(self, failure):
        """Chromium reports each request that fails as an error. `failure` is a pattern for those that are meant to."""
        self._excused = re.compile(f"Failed to load resource: .*({failure})")

    def touch(self, target):
        target.tap() if self.on_phone else target.click()

    def find(self, role, name, within=None):
        """A string is the whole name. For a part of it, give a pattern."""
        return (within or self.page).get_by_role(role, name=name, exact=True)

    def press(self, name, within=None):
        self.touch(self.find("button", name, within))

    def double_tap(self, name):
        """At its worst: the page has told how the first tap went when the second comes."""
        (button := self.find("button", name)).evaluate(_TAP_AGAIN)
        self.touch(button)

    def write(self, text, field="Message"):
        self.find("textbox", field).fill(text)

    def row(self, task):
        return self.tasks.get_by_role("link", name=task.title)

    def attach(self, photo, within=None):
        place = within or self.main
        field = place.get_by_label("Attach a photo")
        expect(field).to_be_attached()
        before = place.get_by_role("img").count()
        field.set_input_files({"name": "image.png", "mimeType": "image/png", "buffer": photo})
        expect(place.get_by_role("img")).to_have_count(before + 1)

    def comment(self, line, text):
        self.touch(self.find("region", "Diff").get_by_role("button", name=line).first)
        self.write(text, "Comment")
        self.press("Add comment")

    def card(self, heading):
        return self.find("heading", heading, self.find("region", "Activity")).locator("..")

    def show_list(self):
        if self.on_phone and self.page.evaluate("location.hash").removeprefix("#/"):
            self.turn_to("Tasks")

    def open(self, task, tab=None):
        self.show_list()
        self.touch(self.row(task))
        expect(self.find("heading", task.title, self.main)).to_be_visible()
        if tab:
            self.turn_to(tab)

    def turn_to(self, tab):
        self.touch(self.find("navigation", "Views of the task").get_by_role("link", name=tab))

    def sees(self, text, within=None):
        expect((within or self.page).get_by_text(text).filter(visible=True).first).to_be_visible()

    def _note_message(self, message):
        if message.type == "error" and not (self._excused and self._excused.match(message.text)):
            self.faults.append(f"{message.text} at {message.location['url']}")

    def _note_request(self, request):
        if not request.url.removeprefix("blob:").startswith(self._origin):
            self.faults.append(f"a request for {request.url}")
