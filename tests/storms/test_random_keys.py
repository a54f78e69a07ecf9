"""Random keys, clicks, pastes and resizes neither break the dashboard nor harm the checkout.

For a longer run: RANDOM_KEYS_SEED=7 RANDOM_KEYS_ACTIONS=5000 pytest -m storms -s tests/storms/test_random_keys.py
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import missing, needs

pytestmark = [pytest.mark.storms, needs("bwrap")]
SEED = os.environ.get("RANDOM_KEYS_SEED", "1")
ACTIONS = os.environ.get("RANDOM_KEYS_ACTIONS", "120")

_SOURCE = Path(__file__).parents[2]
_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc")
_PROGRAMS = ("git", "sh", "bash", "env", "true", "false", "sleep", "cat", "echo", "printf", "seq", "nice")
_ENVIRONMENT = {
    "PATH": "/scratch/bin",
    "HOME": "/scratch/user",
    "TMPDIR": "/scratch",
    "LANG": "C.UTF-8",
    **dict.fromkeys(("SHELL", "EDITOR", "VISUAL", "BROWSER"), "true"),
}


def confined(scratch, *command):
    """Random text gets run as a check and used as a path. So it has its own processes and loopback, and one folder."""
    readable = (*_SYSTEM, sys.base_prefix, sys.prefix, _SOURCE)
    return [
        *(shutil.which("bwrap"), "--unshare-all", "--cap-drop", "ALL", "--new-session", "--die-with-parent"),
        *(word for folder in readable for word in ("--ro-bind-try", folder, folder)),
        *("--dev", "/dev", "--proc", "/proc", "--bind", scratch, "/scratch", "--remount-ro", "/"),
        *("--chdir", _SOURCE, *command),
    ]


@pytest.fixture
def scratch(tmp_path):
    for folder in ("bin", "user"):
        (tmp_path / folder).mkdir()
    for name in _PROGRAMS:
        (tmp_path / "bin" / name).symlink_to(shutil.which(name, path=os.defpath) or shutil.which(name))
    (tmp_path / "bin/python3").symlink_to(Path(sys.executable).resolve())
    if subprocess.run(confined(tmp_path, "git", "version"), env=_ENVIRONMENT).returncode:
        missing("bubblewrap cannot run git in namespaces here")
    return tmp_path


@pytest.mark.timeout(0)  # each action has a limit of its own
def test_random_use_breaks_nothing(scratch):
    command = confined(scratch, sys.executable, "-m", "tests.storms.random_keys.run", SEED, ACTIONS)
    done = subprocess.run(command, env=_ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    print(done.stdout)
    if done.returncode or "Traceback" in done.stderr:
        journal = scratch / "actions.log"
        last = journal.read_text().splitlines()[-30:] if journal.exists() else []
        pytest.fail("\n".join([done.stderr, f"Seed {SEED}. The last actions:", *last]), pytrace=False)
