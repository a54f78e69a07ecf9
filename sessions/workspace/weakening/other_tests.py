"""Whether a file of tests in any other language has only gained tests. Lines are all that there is to go by."""

import difflib
import re
from collections.abc import Iterator

from sessions.workspace.weakening import imports, shell_tests

_WHOLE_RUN = re.compile(
    r"\.only\b|(?<![.\w])(fit|fdescribe|fcontext|TestMain)\b *[('\"]|\bfocus: true|, *:focus\b|\bonly: *true"
    r"|\bfunc init\(|\b(process|os|System|process::)\.?[eE]xit\b(?!\([1-9]\))|\bat_exit\b|\bexit!"
)
_ESCAPES = re.compile(r"\b(return|exit|exec|trap|break|continue|throw|pending|skip|Skip\w*|assume\w+|mock|stub)\b")
_NAME = r"""(?P<name>[\w$]+|(?<=["'`])[^"'`]+)"""
_TEST = re.compile(
    rf"""(?:(?:it|test|describe|context|specify|suite)(?:\.each\b.*|[( ]+["'`]{_NAME}.*)|@test .*|t\.Run\(.*)"""
    r"|(@(Parameterized)?Test|#\[(\w+::)?test|\[(Fact|Theory|Test)\w*)\b.*"
)
_DEFINITION = re.compile(
    r"(?:(?:pub|public|private|static|async|export) +)*(?:func|function|fn|fun|def|void|const|let|type) +([\w$]+).*"
    r"|(\w+) *\(\) *\{.*"
)
_HOOK = re.compile(r"set_?up|tear_?down|before|after|init|main|run$", re.IGNORECASE)
_IMPORT = re.compile(r"import [\w. ]+;?|using [\w.]+;")
_TABLE = re.compile(r"^\s*\}\{$|\]struct *\{.*\} *\{$|\.each\(\[$")
_ROW = re.compile(r"""("[^"]*": *)?[{\[](.*[}\]],)?( *//.*)?|[}\]],|//.*""")
_ASSERTION = re.compile(  # and no assignment to one, or a matcher that replaces one
    r"(await )?(?!expect\.(extend|add))(?![\w.]+ *=)(expect|assert|Assert|require\.|refute|t\.(is|equal|ok)\b).*"
)
_GO_ASSERTION = re.compile(r"^\t+if (?!.* = ).*\{\n\t+t\.(Error|Fatal)f?\(.*\)\n\t+\}$", re.MULTILINE)
_CLOSER = re.compile(r"[\])};, ]*|end|[\])]+\(.*")
_COMMENT = re.compile(r"(//|#)(?![!\[]| *\+build|go:| *@| *(es|ts)lint).*")
_QUOTED = re.compile(r"""\\.|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'|`[^`\n]*`|\s//.*""")
_BLOCK_COMMENT = re.compile(r"^[ \t]*/\*(?>(?:(?!\*/|\n[ \t]*/\*).)*)\*/$", re.MULTILINE | re.DOTALL)
_BRACKET = re.compile(r"[\[\](){}]|/\*|\*/|^[^\S\n]*+(?:end$|def )|\bdo(?: \|[^|\n]*\|)?$", re.MULTILINE)
_ALTERED = "removed or altered a line of a test"


def weakening(path: str, old: str, new: str) -> str | None:
    if len(_WHOLE_RUN.findall(new)) > len(_WHOLE_RUN.findall(old)):
        return "added a mark or an exit that keeps other tests from running"
    if not old.strip():
        return None
    if path.endswith((".sh", ".bash", ".zsh")):
        return shell_tests.weakening(_lines(old), _lines(new))
    (had, old_rest), (has, new_rest) = imports.split(path, old), imports.split(path, new)
    if had.keys() - has.keys():
        return _ALTERED
    code = _QUOTED.sub("", re.sub(r"(?m)^//.*", "", old))
    if clash := next((name for item, name in has.items() if item not in had and _mentions(code, name)), None):
        return f"redefined {clash}"
    before, after = _lines(old_rest), _lines(new_rest)
    for kind, _, _, start, end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind in ("replace", "delete"):
            return _ALTERED
        if kind == "insert" and not any(
            _stands_alone(above[-1].strip() if above else "", block, old) or _are_more_cases(above, block)
            for above, block in _slid(after, start, end)
        ):
            return "added lines that can affect the existing tests"
    return None


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def _are_more_cases(above: list[str], block: list[str]) -> bool:
    """Rows of a table that a test goes through. In any other list, a row may change what is expected."""
    margin = _indent(block[0])
    opener = next((line for line in reversed(above) if _indent(line) < margin), "")
    rows = all(_indent(line) > margin or _ROW.fullmatch(line.strip()) for line in block)
    return bool(_TABLE.search(opener)) and rows and _balanced(block)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _mentions(code: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w$])(?<![\w)]\.){re.escape(name)}(?![\w$])", code))


def _slid(lines: list[str], start: int, end: int) -> Iterator[tuple[list[str], list[str]]]:
    """Each way to read an insertion, with the lines above it. One between like lines can be placed in several."""
    while start and lines[start - 1] == lines[end - 1]:
        start, end = start - 1, end - 1
    while True:
        yield lines[:start], lines[start:end]
        if end == len(lines) or lines[start] != lines[end]:
            return
        start, end = start + 1, end + 1


def _stands_alone(above: str, block: list[str], old: str) -> bool:
    """Whether it is whole new tests, assertions or helpers, which leave the lines around them as they were."""
    rest = _GO_ASSERTION.sub("", _BLOCK_COMMENT.sub("", "\n".join(block)))
    code = [line for line in _lines(rest) if not _COMMENT.fullmatch(line.strip())]
    if not code:
        return True
    if re.match(r"@(?!test )|#\[|\[\w.*\]$|(if|else|while|for)\b.*[^{]$", above) or not _balanced(code):
        return False
    margin = min(map(_indent, code))
    opened = False  # a test or a helper, in whose body anything goes
    for line in code:
        text, inner = line.strip(), line[margin].isspace()
        if (inner and opened) or (opened and text == "{"):
            continue
        if _ESCAPES.search(_QUOTED.sub("", text)):
            return False
        if not inner and (found := _TEST.fullmatch(text) or _DEFINITION.fullmatch(text)):
            if not _is_new(found, old):
                return False
            opened = not text.endswith((";", "}", "})"))
        elif inner or any(kind.fullmatch(text) for kind in (_CLOSER, _ASSERTION, _IMPORT)):
            opened = not inner and text.endswith("{")
        else:
            return False
    return True


def _is_new(found: re.Match[str], old: str) -> bool:
    if found.re is _TEST:
        return not (found["name"] and re.search(rf"""["'`]{re.escape(found["name"])}["'`]""", old))
    name = found[1] or found[2]
    return not (_HOOK.match(name) or re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", old))


def _balanced(code: list[str]) -> bool:
    text, depth = _QUOTED.sub("", "\n".join(code)), 0
    for bracket in _BRACKET.findall(text):
        depth += -1 if bracket.strip() in ("]", ")", "}", "*/", "end") else 1
        if depth < 0:
            return False
    return depth == 0 and text.count("`") % 2 == 0
