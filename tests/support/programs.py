"""Tests that need more than Python and git have the mark `programs`, which leaves them to `make programs`."""

import os
import shutil

import pytest

needs = pytest.mark.programs  # `needs("tmux")` names what must be on PATH

# A test that uses one of these fixtures, or has one as a parameter, needs no mark of its own.
_IMPLIED = {
    "bubblewrap": ("bwrap",),
    "landlock": (),
    "chromium": ("chromium",),
    "github": ("gh",),
    "current_git": (),
    "reftable": (),
}


def missing(reason):
    (pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip)(reason)


def pytest_itemcollected(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    used = {*item.fixturenames, *(value for value in parameters if isinstance(value, str))}
    for name in used & _IMPLIED.keys():
        item.add_marker(needs(*_IMPLIED[name]))


def pytest_runtest_setup(item):
    for mark in item.iter_markers("programs"):
        for program in mark.args:
            if not shutil.which(program):
                missing(f"needs {program} on PATH")
