"""Judging a command by its words: the prefixes that the user always allows, and what only reads."""

import re
import shlex
from collections.abc import Iterable
from pathlib import PurePath

# Only words and quotes: nothing that chains, redirects, substitutes or expands a variable.
_PLAIN = re.compile(r"""(?>(?:[\w@%+=:,./*?~^\[\] \t-]++|'[^']*'|"[^"$`\\]*")*)""")
_NAME = re.compile(r"\w[\w:./-]*")

# Each of these runs other commands, destroys, or sends data away, so every use is worth a look.
_NEVER = re.compile(
    r"sudo|doas|su|env|exec|eval|command|builtin|source|\.|time|timeout|nohup|nice|setsid|stdbuf|watch|xargs|find|"
    r"[gmn]?awk|sed|busybox|ssh|scp|rsync|curl|wget|nc|rm|mv|cp|dd|ln|tee|chmod|chown|kill|pkill|killall|"
    r"git (config|push|reset|clean|stash|rebase|bisect|submodule)|(docker|podman) (run|exec)|gh api"
)
_INTERPRETER = re.compile(r"(ba|da|z|k|fi|c|tc)?sh|(python|pypy|node|ruby|perl|php|lua)[\d.]*|pwsh|Rscript|tsx")
_HAS_SUBCOMMANDS = re.compile(
    r"git|gh|npm|npx|pnpm|yarn|bun|bunx|deno|cargo|go|uv|uvx|pip3?|pipx|poetry|pipenv|pdm|hatch|conda|bundle|composer|"
    r"make|just|mvnw?|gradlew?|dotnet|swift|mix|docker|podman|kubectl|terraform|aws|gcloud|az|apt|apt-get|brew"
)
_RUNS_THE_NEXT_WORD = re.compile(r"npx|bunx|uvx|(?!go |cargo )\S+ (run|exec|x|dlx)")
_ANY_ARGUMENTS = re.compile(
    r"ls|cat|head|tail|wc|grep|pwd|echo|diff|stat|which|mkdir|touch|pytest|tox|nox|ruff|mypy|pyright|black|flake8|"
    r"tsc|eslint|prettier|jest|vitest|rspec|phpunit"
)
_LOOKS = re.compile(
    r"(ls|cat|head|tail|wc|grep|pwd|echo|git( --no-pager)? (log|show|diff|blame|status|shortlog|ls-files|ls-tree|"
    r"rev-parse|rev-list|merge-base|describe))( |$)"
)
_WRITES = ("--ou", "--ext")  # git's --output and --ext-diff, however they are shortened
_LONGEST_LOOK = 4000  # characters
_CHAIN = re.compile(rf"({_PLAIN.pattern})(?:(?<= 2)>(?:&1|/dev/null) *)?(?:\|\|?|&&|;|\Z)")


def only_reads(command: str) -> bool:
    """Whether it is git's history or a look at files, alone or in a chain of such commands."""
    parts: list[list[str]] = []
    command, position = command.strip(), 0
    while position < len(command):
        if len(command) > _LONGEST_LOOK or not (link := _CHAIN.match(command, position)):
            return False
        parts, position = [*parts, shlex.split(link[1])], link.end()
    return all(_LOOKS.match(shlex.join(words)) and not any(w.startswith(_WRITES) for w in words) for words in parts)


def is_granted(command: str, grants: Iterable[str]) -> bool:
    words = _words(command)
    return any(prefix and words[: len(prefix)] == prefix for prefix in map(_words, grants))


def offered_grant(command: str) -> str | None:
    """The prefix to offer as "always allow": wide enough to be of use, never wide enough to mean anything at all."""
    prefix = _prefix(_words(command))
    return shlex.join(prefix) if prefix and is_granted(command, [shlex.join(prefix)]) else None


def _words(command: str) -> list[str]:
    """The words of a plain command. Any other command has none."""
    return shlex.split(command) if _PLAIN.fullmatch(command.strip()) else []


def _prefix(words: list[str]) -> list[str] | None:
    if not words or "=" in words[0] or words[0].startswith("-"):
        return None
    program = PurePath(words[0]).name or words[0]
    starts = {1: program, 2: " ".join([program, *words[1:2]])}
    if any(map(_NEVER.fullmatch, starts.values())):
        return None
    for length, start in starts.items():
        if _RUNS_THE_NEXT_WORD.fullmatch(start):
            inner = _prefix(words[length:])
            return inner and words[:length] + inner
    if _INTERPRETER.fullmatch(program) and words[1:2] == ["-m"]:
        inner = _prefix(words[2:])
        return inner and words[:2] + inner
    if _INTERPRETER.fullmatch(program) or _HAS_SUBCOMMANDS.fullmatch(program):
        return words[:2] if words[1:] and _NAME.fullmatch(words[1]) else None
    return words[:1] if _ANY_ARGUMENTS.fullmatch(program) else words
