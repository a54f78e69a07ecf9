"""Regenerates phone.png from the page running on the demo, in Chromium: `make screenshots`."""

import io
from pathlib import Path

from make import comes_to_rest
from PIL import Image

from agent_view.demo.stage import staged_demo
from agent_view.web.server import WebServer
from tests.support.browser import DEVICES, launched

GAP = 32


def scenes(page):
    """Yields whenever the page is worth a picture."""
    page.get_by_text("proven").first.wait_for()
    yield
    page.get_by_role("link", name="Fix the login redirect").click()
    page.get_by_role("button", name="Keep it as an alias").wait_for()
    yield
    page.go_back()
    page.get_by_role("link", name="Add CSV export").click()
    page.get_by_role("link", name="Diff").click()
    page.get_by_role("button", name="import dollars").click()
    page.get_by_role("textbox", name="Comment").fill("Refunds are negative. Does this hold up for those?")
    page.get_by_role("button", name="Add comment").click()
    page.get_by_role("button", name="Send 1 comment").wait_for()
    page.get_by_role("button", name="Remove").wait_for()
    yield
    page.go_back()
    page.get_by_role("link", name="Accept discount codes").first.click()
    page.get_by_role("button", name="Merge").click()
    page.get_by_role("button", name="Merge into main").wait_for()
    yield


def side_by_side(pictures):
    width, height = pictures[0].size
    row = Image.new("RGBA", ((width + GAP) * len(pictures) - GAP, height))
    for place, picture in enumerate(pictures):
        row.paste(picture, ((width + GAP) * place, 0))
    return row


if __name__ == "__main__":
    with staged_demo(pace=0.3) as client, WebServer(client) as server, launched() as chromium:
        client.wait(*(task.id for task in client.tasks() if comes_to_rest(task)), timeout=120)
        page = chromium.new_page(color_scheme="dark", device_scale_factor=2, **DEVICES["phone"])
        page.goto(server.page)
        pictures = [Image.open(io.BytesIO(page.screenshot())) for _ in scenes(page)]
        side_by_side(pictures).save(Path(__file__).with_name("phone.png"), optimize=True)
