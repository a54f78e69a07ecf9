"""Whatever becomes of the connection, the page says so, catches up, loses no draft and repeats no action."""

import contextlib
import socket
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.flaky_link import FlakyLink
from tests.support.front_end import FrontEnd
from tests.support.pictures import opened, picture
from tests.support.project import eventually
from tests.support.scripts import Turn, ask, finish, shell, write


@pytest.fixture
def link(served):
    with contextlib.closing(FlakyLink(served.page)) as link:
        yield link


@pytest.fixture
def traveller(link, newcomer):
    newcomer.excuse("net::ERR_")
    newcomer.page.clock.install()
    newcomer.visit(link.address)
    return newcomer


def test_it_says_when_it_is_offline_catches_up_and_keeps_the_draft(project, model, link, traveller):
    script = model.script(ask("Which photo?"), finish("Got it"))
    traveller.open(project.rest(project.start(script), "needs_input"))
    traveller.write("This one")
    traveller.attach(picture((50, 20)))
    link.cut()
    traveller.sees("Offline. Last heard at")
    expect(traveller.page).to_have_title("Offline · Agent View")
    traveller.press("Send")
    traveller.sees("You are offline, so nothing was sent.")

    project.rest(project.start(model.script(ask())), "needs_input")
    link.mend()
    expect(traveller.page).to_have_title("(2) repo · Agent View")
    expect(traveller.page.get_by_text("Offline.", exact=True)).to_be_hidden()
    traveller.page.reload()
    expect(traveller.find("textbox", "Message")).to_have_value("This one")
    expect(traveller.main.get_by_role("img")).to_have_count(1)
    assert len(script.seen) == 1
    traveller.press("Send")
    traveller.sees("Got it", traveller.main)
    assert script.seen[1].text.count("This one") == 1
    assert [opened(image).size for image in script.seen[1].images] == [(50, 20)]
    expect(traveller.main.get_by_role("img")).to_have_count(0)


@pytest.mark.parametrize("reloads", [False, True], ids=["stays", "reloads"])
def test_an_action_whose_answer_was_lost_happens_once(project, model, link, traveller, reloads):
    traveller.press("New task")
    traveller.write(model.script(finish("Just once")).prompt, "What should the agent do?")
    link.lose_the_next("response")
    traveller.press("Start")
    traveller.sees("Offline.")
    if reloads:
        traveller.page.goto("about:blank")
    link.mend()
    if reloads:
        traveller.visit(link.address)
    traveller.sees("Just once", traveller.main)
    assert len(project.client.tasks()) == 1
    traveller.show_list()
    traveller.press("New task")
    expect(traveller.find("textbox", "What should the agent do?")).to_have_value("")


def test_an_action_that_never_arrived_never_happens(project, model, link, traveller):
    traveller.open(task := project.start(model.script(shell("sleep 600"))))
    traveller.sees("sleep 600", traveller.main)
    traveller.write("Yes, do")
    link.lose_the_next("request")
    traveller.press("Send")
    traveller.sees("Offline.")
    link.mend()
    traveller.sees("That never arrived, so nothing was done.")
    assert link.deliver_late().startswith(b"HTTP/1.1 200")
    assert project.client.task(task.id).waiting == ()
    expect(traveller.find("textbox", "Message")).to_have_value("Yes, do")


def test_a_connection_that_goes_silent_is_given_up(project, model, link, traveller):
    script = model.script(ask("Paint it?"), ask("Delete the backups?"), finish())
    traveller.open(task := project.rest(project.start(script), "needs_input"))
    traveller.write("Yes, do")
    link.stall()
    with traveller.page.expect_request("**/actions/*"):
        traveller.press("Send")
    project.client.continue_(task.id, "No")
    project.rest(task, "needs_input")
    traveller.page.clock.fast_forward("00:13")
    traveller.sees("Offline.")
    link.mend()

    def is_told():
        traveller.page.clock.fast_forward("00:03")
        return traveller.page.get_by_text("That never arrived").is_visible()

    eventually(is_told)
    traveller.sees("Delete the backups?", traveller.card("Question"))
    traveller.press("Dismiss")
    traveller.press("Send")  # "Try again" was no warning that the question is another
    traveller.sees("That has already been decided.")
    assert len(script.seen) == 2


def test_moving_about_does_not_hide_a_silence(project, link, traveller):
    task = project.done(write("one.txt"), finish(), check="true")
    traveller.open(task)
    traveller.press("Merge")
    traveller.sees("passed on these files", traveller.sheet)
    link.stall()
    traveller.page.clock.fast_forward("00:13")
    expect(traveller.sheet).to_have_css("filter", "grayscale(1)")
    link.mend()
    traveller.page.reload()
    traveller.sees("passed on these files", traveller.main)

    traveller.page.clock.pause_at(traveller.page.evaluate("Date.now()") / 1000 + 5)
    link.stall()
    for address in ("#/", f"#/{task.id}", "#/"):
        with traveller.page.expect_request("**/screen?*"):
            traveller.page.evaluate("address => location.hash = address", address)
        traveller.page.clock.fast_forward("00:05")
    traveller.sees("Offline.")


def test_a_double_tap_acts_once(project, model, user):
    task = project.rest(project.start(model.script(Turn(status=400, error="No"))), "failed")
    user.open(task)
    user.double_tap("Retry in other ways")
    user.sees("Started 2 new attempts.")
    expect(user.find("button", "Retry in other ways")).to_be_enabled()
    assert len(project.client.tasks()) == 3  # it and two attempts


def test_a_new_start_of_serve_locks_the_page_until_it_has_the_new_address(project, model, newcomer):
    script = model.script(ask("Which side?"), finish("Went left"))
    task = project.rest(project.start(script), "needs_input")
    newcomer.excuse("net::ERR_|401|503")
    with FrontEnd(project) as first:
        newcomer.visit(first.url)
        newcomer.sees("Locked.")
        assert task.title not in newcomer.page.content()
        newcomer.visit(first.page)
        newcomer.open(task)
        newcomer.write("Left")
    newcomer.sees("Offline.")
    with FrontEnd(project, urlsplit(first.url).port) as second:
        newcomer.sees("Locked.")
        newcomer.visit(second.page)
        newcomer.open(task)
        newcomer.press("Send")
        newcomer.sees("Went left", newcomer.main)
    assert "Left" in script.seen[1].results[0]


def test_an_action_that_serve_cuts_short_is_not_called_refused(served):
    head = f"PUT /api/actions/key HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {served.token}\r\n"
    with socket.create_connection(("127.0.0.1", urlsplit(served.url).port)) as link:
        link.sendall(f"{head}Content-Length: 2\r\nExpect: 100-continue\r\n\r\n".encode())
        assert link.recv(4096).startswith(b"HTTP/1.1 100")
        served.server.terminate()
        assert link.recv(4096).startswith(b"HTTP/1.1 503")
        served.server.wait()


def test_it_outlives_the_supervisor(lone, model, user):
    script = model.script(ask("Which side?", options=["Left"]), write("left.txt"), finish("Went left"))
    user.open(task := lone.rest(lone.start(script), "needs_input"))
    user.sees("Which side?", user.card("Question"))
    lone.kill_supervisor()
    user.press("Left")
    user.sees("Went left", user.main)
    user.show_list()
    expect(user.row(task)).to_contain_text("+1")
    expect(user.page.get_by_role("alert")).to_have_count(0)
