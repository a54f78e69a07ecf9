"""mypy sees both ends of a call."""

import subprocess
import sys

from tests.support.installs import ROOT

CLIENT, HANDLERS = "sessions/client.py", "sessions/supervisor/commands/goal_edits.py"
ADD_ITEM = "@calls.AddItem.handler\n    async def add_item(self, call: calls.AddItem, caller: Caller)"
MISTAKES = [
    (CLIENT, "calls.Stop(task)", "calls.Halt(task)"),
    (CLIENT, "calls.Rename(task, title)", "calls.Rename(task, name=title)"),
    (CLIENT, "calls.RemoveItem(task, item)", "calls.RemoveItem(task, str(item))"),
    (CLIENT, "calls.Restore(task)", "calls.PreviewDiscard(task)"),
    (HANDLERS, "task.goal.remove(call.item)", "task.goal.remove(call.number)"),
    (HANDLERS, "@calls.SetNotes.handler", "@calls.Rename.handler"),
    (HANDLERS, f"{ADD_ITEM} -> Task", f"{ADD_ITEM} -> object"),
]
CONFIG = "[mypy]\nstrict = true\nfollow_imports = silent\n"


def test_a_wrong_name_argument_type_or_result_is_caught_at_either_end(tmp_path):
    sources = {file: (ROOT / file).read_text() for file in (CLIENT, HANDLERS)}
    planted, shadows = set(), []
    for file, right, wrong in MISTAKES:
        line = sources[file][: sources[file].index(right)].count("\n") + 1
        planted.add(f"{file}:{line}")
        sources[file] = sources[file].replace(right, wrong, 1)
    for number, (file, source) in enumerate(sources.items()):
        (shadow := tmp_path / f"{number}.py").write_text(source)
        shadows += ["--shadow-file", file, shadow]
    (config := tmp_path / "mypy.ini").write_text(CONFIG)
    mypy = [sys.executable, "-m", "mypy", "--config-file", config, "--cache-dir", tmp_path, *shadows, *sources]
    report = subprocess.run(mypy, cwd=ROOT, capture_output=True, text=True).stdout
    assert {line.partition(": error")[0] for line in report.splitlines() if ": error" in line} == planted, report
