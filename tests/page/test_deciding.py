"""Questions, commands and plans are decided from the page, and only the one that the user saw."""

from playwright.sync_api import expect

from tests.support.browser import at_both_sizes
from tests.support.scripts import ask, finish


@at_both_sizes
def test_questions_are_answered_with_an_option_or_in_writing(project, model, user):
    script = model.script(ask("Which side?", options=["Left", "Right"]), ask("How far?"), finish("Went there"))
    user.open(project.start(script))
    user.press("Right")
    user.sees("How far?")
    user.write("Two miles\nor so")
    user.press("Answer")
    user.sees("Went there")
    first, second = script.seen[-1].results
    assert "Right" in first and "Two miles\nor so" in second
    expect(user.find("textbox", "Message")).to_have_value("")
