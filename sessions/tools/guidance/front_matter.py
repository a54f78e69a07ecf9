"""The fields between `---` lines at the top of a rule or a skill."""

import re
import textwrap
from dataclasses import dataclass
from typing import Any

from goals import plain_yaml
from sessions.tools.guidance.sources import PassedOverError

_BLOCK = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"^([A-Za-z][\w-]*)[ \t]*:", re.MULTILINE)
_WANTED = ("name", "description", "globs", "paths", "alwaysapply", "disable-model-invocation")


@dataclass(frozen=True)
class FrontMatter:
    fields: dict[str, list[str]]
    body: str

    @classmethod
    def of(cls, text: str) -> "FrontMatter":
        """Field by field, since `globs: *.ts` and `description: Use when: ...` are usual, and are not YAML."""
        if not (block := _BLOCK.match(text)):
            return cls({}, text)
        _, *parts = _KEY.split(textwrap.dedent(block[1]))
        if not parts and block[1].strip():  # prose between two horizontal rules
            return cls({}, text)
        entries = dict(zip(map(str.lower, parts[::2]), parts[1::2], strict=True))
        wanted = {key: value for key, value in entries.items() if key in _WANTED}
        if sum(map(len, wanted.values())) > plain_yaml.MAX_CHARACTERS:
            raise PassedOverError(f"has over {plain_yaml.MAX_CHARACTERS:,} characters of front matter. Shorten it.")
        return cls({key: _values(value) for key, value in wanted.items()}, text[block.end() :])

    def text(self, key: str) -> str:
        return " ".join(" ".join(self.fields.get(key, ())).split())

    def flag(self, key: str) -> bool:
        return self.text(key).lower() in ("true", "yes", "on")

    @property
    def summary(self) -> str:
        """The description, or else the first line of prose, or else the title."""
        lines = [line.strip() for line in self.body[:2000].splitlines() if line.strip()]
        prose = (line for line in lines if not line.startswith("#"))
        return self.text("description") or next(prose, "".join(lines[:1]).lstrip("# "))


def _values(written: str) -> list[str]:
    document = plain_yaml.load(f"key: {written}")
    value: Any = document["key"] if isinstance(document, dict) else None
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in values):
        values = [line.strip().removeprefix("- ") for line in written.splitlines() if not line.strip().startswith("#")]
    return [each for each in values if each.strip() not in ("", "null", "~")]
