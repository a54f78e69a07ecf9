import base64
from pathlib import Path

from sessions.events import Reply, ToolResult
from sessions.task import Usage
from tests.support.pictures import picture
from tests.support.project import KEY, eventually


def items(task):
    return [(item.text, item.status) for item in task.goal.items]


def test_its_work_is_logged_like_the_built_in_agents_and_merges(stage):
    turn = [("think", "Hmm"), ("say", "Looking"), ("run", "cat two.txt"), ("edit", "one.txt", "uno\n")]
    task = stage.rest(stage.play([*turn, ("say", "Mended")], permissions="full"))

    first, second, last = stage.events(task, Reply)
    assert (first.reasoning, first.text, last.text, task.summary) == ("Hmm", "Looking", "Mended", "Mended")
    assert (first.calls[0].name, first.calls[0].arguments["command"]) == ("execute", "cat two.txt")
    assert (second.calls[0].name, second.calls[0].arguments["path"]) == ("edit", "one.txt")
    ran, edited = stage.events(task, ToolResult)
    assert (ran.call_id, ran.text) == (first.calls[0].id, "two\n")
    assert "-one\n+uno\n" in edited.diff
    assert stage.noted("prompts")[0].count("Mend the fence") == 1
    assert stage.noted("answers") == ["allow_once"] * 2

    assert stage.client.checkpoints(task.id)[-1].diff.files == 1
    stage.client.merge(task.id)
    assert stage.read("one.txt") == "uno\n"


def test_its_messages_stay_apart_and_the_last_is_the_summary(stage):
    task = stage.rest(stage.play([("say", "First"), ("plan", {}), ("say", "Second", "m2"), ("say", "Third", "m3")]))
    assert [reply.text for reply in stage.events(task, Reply)] == ["First", "Second", "Third"]
    assert task.summary == "Third"


def test_long_output_is_kept_whole_and_broken_text_is_stored(stage):
    task = stage.rest(stage.play([("run", "seq 20000 | tee all"), ("say", "Half \ud83d")], permissions="full"))
    (result,) = stage.events(task, ToolResult)
    assert len(result.text) < 20_000
    assert stage.client.output(task.id, result.output).count("\n") == 20_000
    assert task.summary.startswith("Half ")


def test_its_plan_fills_the_goal_and_cannot_drop_the_users_items(stage):
    draft = ("plan", {"Look": "completed", "Abandoned idea": "pending", "Paint it": "pending"})
    task = stage.play(
        [draft, ("plan", {"Nail it": "completed"})], [("plan", {"1. paint it.": "completed"})], items=("Paint it",)
    )
    assert items(stage.rest(task)) == [("Paint it", "done"), ("Look", "done"), ("Nail it", "done")]
    assert "still open" in stage.noted("prompts")[1]


def test_an_agent_without_plans_closes_items_in_words(stage):
    words = "Finished.\n- **Item 1:** done\nItem 2: skipped, because there is no gate\nItem 9: done"
    task = stage.rest(stage.play([("say", words)], items=("Paint", "Oil the gate")))
    assert items(task) == [("Paint", "done"), ("Oil the gate", "skipped")]
    assert task.goal.item(2).reason == "because there is no gate"


def test_an_item_with_a_check_closes_only_when_that_passes(stage):
    claim, mend = [("plan", {"Paint": "completed"})], [("edit", "paint", "red")]
    task = stage.rest(stage.play(claim, mend, checklist="- [ ] Paint (check: `test -f paint`)"))
    assert task.goal.item(1).checked
    assert "its check failed" in stage.noted("prompts")[1]


def test_a_failing_check_sends_it_back_a_few_times_and_then_stalls(stage):
    task = stage.rest(stage.play(*[[]] * 4, [("edit", "paint", "red")], check="cat paint"), "needs_input")
    assert (task.pending.kind, len(stage.noted("prompts"))) == ("stalled", 4)

    stage.client.continue_(task.id, "Use red")
    assert stage.rest(task).verified
    assert "No such file" in stage.noted("prompts")[4]
    assert "Use red" in stage.noted("prompts")[4]


def test_a_turn_that_ran_out_of_tokens_is_not_a_finish(stage):
    task = stage.rest(stage.play([("stop", "max_tokens")], [("say", "Now done")]))
    assert task.summary == "Now done"


def test_a_message_and_a_goal_change_reach_it_after_its_current_call(stage):
    gate = stage.folder / "gate"
    busy = [("run", f"until test -f {gate}; do sleep 0.05; done"), ("wait_for_cancel",)]
    task = stage.play(busy, [("say", "Item 1: done")], permissions="full")
    eventually(lambda: stage.noted("answers"))
    stage.client.continue_(task.id, "Use oak")
    stage.client.add_item(task.id, "Sand it")
    gate.touch()

    stage.rest(task)
    assert stage.events(task, ToolResult)[0].ok
    assert "Use oak" in stage.noted("prompts")[1]
    assert "Sand it" in stage.noted("prompts")[1]


def test_a_limit_pauses_it_in_the_middle_of_a_turn(stage):
    spending = [("spend", 1.5), ("run", "true"), ("wait_for_cancel",)]
    task = stage.rest(stage.play(spending, [("spend", 2.0)], permissions="full", max_cost=1), "needs_input")
    assert task.pending.kind == "limit"

    stage.client.continue_(task.id)
    assert stage.rest(task).usage == Usage(input_tokens=100, cached_tokens=60, output_tokens=10, cost=2.0)


def test_it_may_write_through_us_but_only_in_the_worktree(stage):
    outside = stage.folder / "outside.txt"
    writes = [("write_through_client", "new/in.txt", "in\n"), ("write_through_client", str(outside), "out\n")]
    task = stage.rest(stage.play(writes))
    assert Path(task.worktree, "new/in.txt").read_text() == "in\n"
    assert not outside.exists()
    assert "outside the worktree" in stage.noted("errors")[0]["details"]


def test_it_gets_a_key_only_if_its_config_names_it(stage):
    stage.rest(stage.play([]))
    stage.set_up_agent('keys = ["OPENAI_API_KEY"]\nenv = { COLOUR = "red" }')
    stage.rest(stage.play([]))
    plain, configured = (start["env"] for start in stage.noted("starts"))
    assert KEY not in plain.values()
    assert (configured["OPENAI_API_KEY"], configured["COLOUR"]) == (KEY, "red")


def test_an_image_is_sent_to_an_agent_that_takes_one_and_named_to_another(stage):
    (stage.folder / "shot.png").write_bytes(shot := picture())
    stage.rest(stage.play([("say", "Done")], attach=("../shot.png",)))
    (stage.folder / "blind").touch()
    task = stage.rest(stage.play([("say", "Done")], attach=("../shot.png",)))
    assert stage.noted("images") == [[base64.b64encode(shot).decode()], []]
    assert f"it is at {stage.client.home.outputs(task.id) / task.attachments[0].file}" in stage.noted("prompts")[1]


def test_claudes_token_reaches_the_agent(stage):
    stage.env["ANTHROPIC_AUTH_TOKEN"] = "dummy-token-0000000000"
    stage.rest(stage.play([("say", "Done")]))
    assert stage.noted("starts")[0]["env"]["ANTHROPIC_AUTH_TOKEN"] == "dummy-token-0000000000"
