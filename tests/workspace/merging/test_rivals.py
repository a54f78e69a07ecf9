"""Among many tasks in one file, the forecast goes by hunks. It must say just what git's own merges say."""

import itertools
import os
import random
import shutil

import pytest

from sessions.workspace.git.gateway import Git
from sessions.workspace.git.trees import differences
from sessions.workspace.merging import threeway
from sessions.workspace.merging.rivals import CROWD, Entrant, Rivalries, Work, shown
from tests.supervisor.merging.helpers import program

LINES = [f"line {number}\n" for number in range(40)]


class Crowd:
    def __init__(self, folder, files):
        self._log, self._git_dir = folder / "merges", str(folder / "repo/.git")
        spy = f'case "$*" in *merge-tree*) echo >> {self._log};; esac; exec {shutil.which("git")} "$@"'
        program(folder / "bin/git", spy)
        env = {"PATH": f"{folder}/bin{os.pathsep}{os.environ['PATH']}", "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
        Git(folder, env)("init", "--quiet", "repo")
        self.git, self.rivalries = Git(folder / "repo", env), Rivalries(self._git_dir)
        self._base = self._commit(files, "")

    def entrants(self, changes):
        commits = [self._commit(files, f"from {self._base}\n") for files in changes]
        works = [
            Work(it, self._base, {one.path: one for one in differences(self.git, self._base, it)}) for it in commits
        ]
        return {str(number): Entrant(work, "main", None) for number, work in enumerate(works)}

    def conflicts(self, entrants):
        """The pairs in conflict, once git has agreed, and whether it took any merge to find them."""
        self._log.write_text("")
        clashes = self.rivalries.among(self.git, entrants)
        found = {(name, one.other): one.files for name, its in clashes.items() for one in its}
        merged = bool(self._log.read_text())
        pairs = list(itertools.combinations(entrants, 2))
        commits = [(entrants[one].work.commit, entrants[other].work.commit) for one, other in pairs]
        truth = zip(pairs, threeway.try_merges(self.git, self._git_dir, commits), strict=True)
        assert found == {way: shown(it.conflicts) for pair, it in truth if it.conflicts for way in (pair, pair[::-1])}
        return len(found) // 2, merged

    def _commit(self, files, parent):
        stream = f"commit refs/heads/made\nmark :1\ncommitter T <t@example.invalid> 0 +0000\ndata 0\n{parent}"
        for path, text in files.items():
            stream += f"D {path}\n" if text is None else f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"
        return self.git("fast-import", "--quiet", "--force", stdin=f"{stream}\nget-mark :1\n")


def edited(chance, lines):
    """Few kinds of line, so that hunks can slide, and edits are often the same."""
    new = list(lines)
    for _ in range(chance.randint(1, 2)):
        at = chance.choice([0, len(new), *range(len(new))])
        new[at : at + chance.choice([0, 0, 1, 2])] = chance.choices(["a\n", "\n", "-- b\r\n"], k=chance.randint(0, 2))
    text = "".join(new) if new != lines else "".join(["other\n", *lines])
    return text.removesuffix("\n") if chance.random() < 0.15 else text


@pytest.mark.parametrize("seed", range(4))
def test_edits_of_one_file_are_judged_as_git_would_with_no_merge(tmp_path, seed):
    chance = random.Random(seed)
    lines = [*chance.choices(["a\n", "\n", "@@ -1 +1 @@\n", *LINES[:3]], k=24), "end\n" if seed % 2 else "end"]
    crowd = Crowd(tmp_path, {"list [a]": "".join(lines)})
    conflicts, merged = crowd.conflicts(crowd.entrants({"list [a]": edited(chance, lines)} for _ in range(25)))
    assert 0 < conflicts < 300 and not merged


@pytest.mark.parametrize(
    "attributes, first, conflicts, by_git",
    [("", "", 45, False), ("* merge=union", "", 0, False), ("* merge=keep", "", 0, True), ("* diff", "\0", 45, True)],
)
def test_the_way_that_a_file_is_merged_counts(tmp_path, attributes, first, conflicts, by_git):
    crowd = Crowd(tmp_path, {"log": f"{first}\n"})
    (crowd.git.folder / ".gitattributes").write_text(attributes)
    crowd.git("config", "merge.keep.driver", "true")
    entrants = crowd.entrants({"log": f"{first}\n{number}\n"} for number in range(CROWD))
    assert crowd.conflicts(entrants) == (conflicts, by_git)


def test_whatever_else_a_crowds_tasks_do_is_left_to_git(tmp_path):
    crowd = Crowd(tmp_path, {"list": "".join(LINES), "old/file": "moved\n", "rare": "0\n"})
    more = [
        *({"old/file": None, "new/file": "moved\n"}, {"old/added": "1\n"}, {"rare": "1\n"}, {"rare": "2\n"}),
        *({"place": "1\n"}, {"place/below": "1\n"}, {"list": None}, {"list": "\0"}, {}, {}, {}),
    ]
    lists = ({"list": "".join(LINES).replace(LINES[3 * number], "mine\n")} for number in range(len(more)))
    assert crowd.conflicts(crowd.entrants(map(dict.__or__, lists, more))) == (22, True)


def test_the_same_change_takes_no_merge_unless_it_is_half_of_a_rename(tmp_path):
    crowd = Crowd(tmp_path, {"one": "1\n", "old": "moved\n"})
    assert crowd.conflicts(crowd.entrants([{"one": "2\n", "old": None}] * 3)) == (0, False)
    renames = [{"old": None}, {"old": None, "here": "moved\n"}, {"old": None, "there": "moved\n"}]
    assert crowd.conflicts(crowd.entrants(renames)) == (3, True)


def test_tasks_come_change_and_go(tmp_path):
    crowd = Crowd(tmp_path, {"one": "1\n"})
    entrants = crowd.entrants({"added": f"{number % 3}\n"} for number in range(CROWD + 2))
    crowd.conflicts(dict(list(entrants.items())[:3]))
    assert crowd.conflicts(entrants) == (48, False)
    assert crowd.conflicts(entrants | {"0": entrants["1"]}) == (47, False)
    assert crowd.conflicts({name: entrants[name] for name in "124"}) == (2, False)
