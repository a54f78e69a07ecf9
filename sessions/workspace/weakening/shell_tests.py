"""Whether a test in shell has only gained assertions. Its status is that of its last command."""

import difflib
import re

_STOPS_AT_A_FAILURE = re.compile(r"^(set|#!.*sh) +(-\w+ +)*(-\w*e|-\w*o errexit)", re.MULTILINE)
# Last lines whose failure, if they can fail, has ended the script
_NOTHING_TO_HIDE = re.compile(
    r"(^(?>.*?\|\|).*\bexit [1-9]\d*[;} ]*|^(true|:|exit 0|(echo|printf) [^|&;\n]*)"
    r"|^if .*(\n(then|\s+echo .*))*(?<!\s)\s++exit [1-9][;\s]+fi)\Z",
    re.MULTILINE,
)
_EXITING_HELPER = re.compile(r"^(\w+) *\(\) *\{\s*((echo|printf) [^;\n]*+[;\s]++)*exit [1-9]", re.MULTILINE)
_WORD = re.compile(r"""(?<!\\)"(\\.|\$\([^()]*\)|[^"\\])*"|'[^']*'|\$\([^()]*\)|\d?> *(&\d|/dev/null)""")
_ARGUMENTS = r"""( [^;&|<>(){}\\`"']*)?"""
_ASSERTION = re.compile(
    rf"#.*|(! )?((\S*sh|python3?|node|echo|cat){_ARGUMENTS}\| *)?(test|\[\[?|grep|diff|cmp|echo|assert\w*){_ARGUMENTS}"
    rf"(\|\| *(exit [1-9]|fail{_ARGUMENTS}|\{{ echo{_ARGUMENTS}; *exit [1-9]; *\}}))?"
)
_FOLLOWS_ON = re.compile(r"^(\s|[})]|(fi|done|else|elif|esac|then|do)\b|exit$)|\$\?|PIPESTATUS")


def weakening(before: list[str], after: list[str]) -> str | None:
    for kind, at, _, start, end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind in ("replace", "delete"):
            return "removed or altered a line of a test"
        fits = _fits_at_the_end if at == len(before) else _fits_between
        if kind == "insert" and not fits(before[:at], after[start:end], before[at:]):
            return "added lines that can hide a failure"
    return None


def _fits_at_the_end(above: list[str], added: list[str], _: list[str]) -> bool:
    old = "\n".join(above)
    stops = _STOPS_AT_A_FAILURE.search(old) and not (re.search(r"set \+", old) or re.search("^!|&&", above[-1]))
    exits = any(re.search(rf"\|\| *{found[1]}\b", above[-1]) for found in _EXITING_HELPER.finditer(old))
    return bool(stops or exits or _NOTHING_TO_HIDE.search(old)) and not re.search(r"\btrap\b", "\n".join(added))


def _fits_between(above: list[str], added: list[str], below: list[str]) -> bool:
    """Only plain assertions, and not where they would take the place of the command before them."""
    old = "\n".join(above)
    code = [line for line in below if not line.startswith("#")]
    if not code:
        return _fits_at_the_end(above, added, below)
    in_a_text = re.search("<<|[\"']", _WORD.sub("", re.sub(r"(?m)^[^\S\n]*+#.*", "", old)))
    if old.endswith(("\\", "|", "&")) or in_a_text or below[0].startswith("#!") or _FOLLOWS_ON.search(code[0]):
        return False
    return all(_ASSERTION.fullmatch(_WORD.sub("x", line)) for line in added)
