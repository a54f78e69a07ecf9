"""A file that holds a model's key stays at home, and is not lost there."""

import pytest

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
