"""What the scripted model does when the user leaves the script: a task of their own, more to do, a conflict."""

import re
import zlib

from agent_view.demo.script import (
    Heard,
    Opening,
    ScriptedCall,
    Turns,
    ask,
    edit,
    finish,
    goal,
    plan,
    read,
    search,
    turn,
    until_approved,
)

_CONFLICT = re.compile(r"^<{7} .*?\n(.*?)(?:^\|{7}.*?)?^={7}\n(.*?)^>{7} .*?\n", re.MULTILINE | re.DOTALL)
_SCRIPTED = "I am the demo's **scripted** model, so I cannot do what you ask."
_INSTEAD = "I will write it down instead, which gives you a real change to review, merge or discard."


def own_task(opening: Opening) -> Turns[str]:
    step = "Write the request down"
    yield turn(f"{_SCRIPTED} {_INSTEAD}", read("README.md"), thinking="Nobody wrote a script for this one.")
    if "Plan first" in opening.briefing:
        heard = yield from until_approved("", plan("This plan is scripted: keep the request in `requests/`.", [step]))
    else:
        heard = yield turn("", goal(add=[step]))
    yield turn("", _write_down(opening.prompt), goal(done=heard.open_items.get(step)))
    return "Wrote the request down. A real model would have carried it out."


def ever_after(summary: str) -> Turns[None]:
    """Finish, and finish again after whatever comes next."""
    while True:
        heard = yield from _finish(summary)
        if "with conflicts in" in heard.told:
            yield from _resolve()
        if heard.said:
            yield turn(f"{_SCRIPTED} {_INSTEAD}", *map(_write_down, heard.said), answers=True)


def _finish(summary: str) -> Turns[Heard]:
    while (heard := (yield turn("", finish(summary)))).result.startswith("Not finished"):
        if "still open" in heard.result:
            yield turn("", goal(skip=[*heard.open_items.values()], reason="It is not in the demo's script."))
        elif "markers remain" in heard.result:
            yield from _resolve()
        else:
            question = "The check fails, and a scripted model cannot work out why. Mend the worktree, or discard it."
            yield turn("", ask(question, ["Run the check again"]))
    return heard


def _resolve() -> Turns[None]:
    heard = yield turn("The target has changed the same lines as I did. I will look at both sides.", search("^<{7} "))
    for path in sorted(set(re.findall(r"^(.+?):\d+:", heard.result, re.MULTILINE))):
        heard = yield turn("", read(path))
        text = re.sub(r"(?m)^\d+\t", "", heard.result)  # less its line numbers
        edits = (edit(path, found[0], found[2] + found[1]) for found in _CONFLICT.finditer(text))
        yield turn("My script for a conflict is to keep both sides, and let the check be the judge.", *edits)


def _write_down(request: str) -> ScriptedCall:
    name = "-".join([*re.findall(r"[a-z0-9]{1,12}", request.lower())[:3], f"{zlib.crc32(request.encode()):08x}"[:4]])
    return ScriptedCall("write_file", {"path": f"requests/{name}.md", "content": f"# To do\n\n{request}\n"})
