"""Nothing that a release made public may go. Each release's list was printed by `surface.py`, and is never edited."""

from pathlib import Path

import pytest

from sessions.rpc import first_release
from tests.promises import surface
from tests.support.installs import FIRST_RELEASE

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(HERE.glob("*.txt")), ids=lambda path: path.stem)
def released(request):
    return set(request.param.read_text().splitlines())


@pytest.fixture(scope="module")
def present():
    return surface.surface()


def starting(lines, *starts):
    return {line for line in lines if line.startswith(starts)}


def test_nothing_has_gone(released, present):
    taking_one = {line.removesuffix("...") for line in present}  # what takes several values still takes one
    assert sorted(released - starting(released, "required") - present - taking_one) == []


def test_no_released_command_or_call_needs_more_than_it_did(released, present):
    owners = {line.split()[1].partition("(")[0] for line in starting(released, "command", "python")}
    assert [line for line in starting(present - released, "required") if line.split()[1] in owners] == []


def test_the_values_that_programs_match_on_have_gained_none(released, present):
    assert starting(present - released, "value Task.state", "value Pending.kind") == set()


def test_the_first_list_is_what_that_release_prints(first_install, project):
    assert first_install.run(project, surface.__file__) == (HERE / f"{FIRST_RELEASE}.txt").read_text()


def test_the_first_releases_clients_are_kept_from_every_new_value(present):
    first = set((HERE / f"{FIRST_RELEASE}.txt").read_text().splitlines())
    grown = {line.split()[1] for line in starting(present - first, "value")}
    guarded = {f"{kind.__name__}.{field}" for kind, (field, _) in first_release.VALUES.items()}
    assert {name for name in grown if f"json {name}" in first} - guarded == set()
