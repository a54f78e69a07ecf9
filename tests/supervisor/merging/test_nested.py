"""A task whose target is another task's branch."""

from tests.supervisor.merging.helpers import Gate, hook, in_background, land, merge_all, wrote


def nested(project):
    outer = wrote(project, {"outer": "x\n"})
    return outer, wrote(project, {"inner": "x\n"}, base=outer.branch)


def test_the_outer_task_waits_for_work_that_is_on_its_way_to_it(project):
    outer, inner = nested(project)
    assert merge_all(project, [inner, outer]) == [None, None]
    assert project.git("show", "--format=", "--name-only", "main").split() == ["inner", "outer"]


def test_nothing_lands_on_a_branch_that_is_about_to_go(project):
    outer, inner = nested(project)
    first, second = merge_all(project, [outer, inner])
    assert first is None
    assert "--into" in second
    land(project, inner, into="main")
    assert project.read("inner") == "x\n"


def test_nothing_lands_on_the_branch_of_a_task_that_has_yet_to_be_put_away(project):
    outer, inner = nested(project)
    gate = Gate(project)
    hook(project, "post-merge", f"test $PWD = {project.repo} || exit 0; {gate.line}")
    gate.shut()
    merge = in_background(merge_all, project, [outer])
    gate.reached()
    (refusal,) = merge_all(project, [inner])
    gate.open()
    assert merge.result(120) == [None]
    assert "--into" in refusal
