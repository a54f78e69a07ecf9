"""Text from users, models and commands, made fit to store and to show."""

import re
from collections.abc import Mapping, Sequence

_SEQUENCES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P^_X][^\x07\x1b\n]*(?:\x07|\x1b\\)|\r(?=\n)")
_SHORT_SEQUENCES = re.compile(r"\x1b[ -/]*[0-~]?|[^\n\x08]?\x08|[\x07\x0e\x0f]")
_COLOUR = re.compile(r"\x1b\[[0-9;:]*m")
# Controls other than tab and newline, lone surrogates, and the marks that reorder text on screen.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Text that a terminal will only display: escape sequences go, and other controls become visible."""
    return _CONTROLS.sub(_picture, _SEQUENCES.sub("", text))


def as_displayed(output: str) -> str:
    """What a terminal would be left showing: no colours, and only the last state of a progress bar."""
    text = _SHORT_SEQUENCES.sub("", _SEQUENCES.sub("", output))
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))


def uncoloured(text: str) -> str:
    """For a file that was saved from a terminal, where a colour's code would hide a heading or a field."""
    return _COLOUR.sub("", text)


def spelled_out(text: str) -> str:
    """Like `printable`, but hides nothing. For what the user approves or reviews."""
    return _CONTROLS.sub(_picture, text)


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(printable(text[: limit * 8]).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def well_formed(text: str) -> str:
    """Text that can be encoded: each lone surrogate becomes a question mark."""
    return text.encode(errors="replace").decode()


def encodable(env: Mapping[str, str]) -> dict[str, str]:
    """Less the variables that are not valid UTF-8."""
    return {name: value for name, value in env.items() if well_formed(name + value) == name + value}


def head_and_tail(text: str, limit: int, gap: str = "") -> str:
    """At most about `limit` characters. `gap` says where the rest can be found."""
    if len(text) <= limit:
        return text
    head, tail = text[: limit // 3], text[len(text) - 2 * limit // 3 :]
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters left out{gap} …]\n{tail}"


def block_quote(text: str) -> str:
    """For the model: another's words, of which no line can pass for the user's or for ours."""
    return "\n".join(f"> {line}".rstrip() for line in printable(text).splitlines())


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves "CI" as it is."""
    return text[:1].upper() + text[1:]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Sequence[str], limit: int = 10) -> str:
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(spelled_out, names[:limit])) + rest


def _picture(control: re.Match[str]) -> str:
    code = ord(control[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"


def snake_case(name: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name).lstrip("_")
