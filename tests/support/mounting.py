"""Tests that mount things, each in a mount namespace of its own."""

import contextlib
import os
import shutil
import subprocess
import sys

import pytest

_INSIDE = "AGENT_VIEW_TEST_NAMESPACE"


def rerun_in_namespace(item):
    """Returns False inside the namespace, where the test is to run as usual."""
    if os.environ.get(_INSIDE):
        return False
    unshare = ["unshare", "--mount", "--propagation=private", *(["--map-root-user"] if os.getuid() else [])]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("no mount namespace can be made here")
    options = ["-q", "-m", "", "-p", "no:cacheprovider", f"--basetemp={item.funcargs['tmp_path']}/in"]
    command = [*unshare, sys.executable, "-m", "pytest", *options, item.nodeid]
    done = subprocess.run(command, cwd=item.config.rootpath, env=os.environ | {_INSIDE: "1"}, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()
    return True


@contextlib.contextmanager
def mounted(source, place):
    assert os.environ.get(_INSIDE)
    place.parent.mkdir(parents=True, exist_ok=True)
    place.mkdir(exist_ok=True) if source.is_dir() else place.touch()
    subprocess.run(["mount", "--bind", source, place], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", place], check=True)
