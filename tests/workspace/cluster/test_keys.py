"""A file that holds a model's key stays at home, and is not lost there."""

import pytest

from sessions.errors import AgentViewError
from tests.support.project import KEY


@pytest.mark.parametrize(
    "command",
    [
        "echo other > local/key; git add -f local/key",
        "rm -r local; echo other > local",
        "rm -r local; echo other > local; echo local >> .gitignore",
    ],
)
async def test_no_file_of_the_workers_takes_its_place(pair, command):
    pair.write("local/key", KEY)

    await pair.prints(command)

    assert pair.read("local/key") == KEY
    assert "whose change was dropped: local" in pair.warnings[-1]
    assert await pair.prints("ls local") == ""


async def test_nothing_is_sent_while_a_tree_or_a_commit_holds_one(pair):
    async def assert_refused():
        with pytest.raises(AgentViewError, match=r"key is in settings\.py, which git does not ignore"):
            await pair.run("true")
        assert not (pair.mirror / "settings.py").exists()

    pair.write("settings.py", f"key = '{KEY}'\n")
    await assert_refused()
    pair.write("settings.py", "key = None\n")
    assert await pair.prints("cat settings.py; rm settings.py") == "key = None"

    pair.write("settings.py", f"key = '{KEY}'\n")
    await assert_refused()
    pair.project.git("add", "settings.py", cwd=pair.path)
    pair.project.git("commit", "-qm", "Add settings", cwd=pair.path)
    (pair.path / "settings.py").unlink()
    await assert_refused()
