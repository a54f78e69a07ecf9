"""Shared notes and `@@ID`, for an outside agent."""

from sessions.client import Options
from tests.support.scripts import finish, write


def test_it_is_shown_the_keys_reads_and_writes(stage):
    stage.client.write_shared_note("fixtures", "make data")
    read, change = {"key": "fixtures"}, {"key": "fixtures", "text": "make all", "version": 1}
    task = stage.rest(stage.play([("tool", "shared_notes", read), ("tool", "shared_notes", change)]))
    assert '"fixtures"' in stage.noted("prompts")[0]
    assert stage.noted("results")[0][1].endswith("> make data")
    note = stage.client.shared_note("fixtures")
    assert (note.text, note.task) == ("make all", task.id)


def test_a_mention_reaches_it_in_a_prompt_and_in_a_message(stage):
    earlier = stage.done(write("a.txt"), finish("It was the rounding"))
    stage.rest(stage.play([("say", "Done")], [("say", "Done")]))
    task = stage.rest(stage.client.run(f"Do as @@{earlier.id} did", Options(agent=stage.agent)))
    stage.rest(stage.client.continue_(task.id, f"Look at @@{earlier.id} again"))
    _, first, second = stage.noted("prompts")
    assert first.index("Do as @@") < first.index("> It was the rounding")
    assert second.index("Look at @@") < second.index("> It was the rounding")
