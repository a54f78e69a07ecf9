"""The fields between `---` lines at the top of a rule or a skill."""

import re
import textwrap
from dataclasses import dataclass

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
        entries = zip(map(str.lower, parts[::2]), parts[1::2], strict=True)
        return cls({key: _values(value) for key, value in entries if key in _WANTED}, text[block.end() :])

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
    import yaml

    try:
        value = yaml.load(f"key: {written}", yaml.BaseLoader)["key"]
    except (yaml.YAMLError, RecursionError):
        value = None
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in values):
        values = [line.strip().removeprefix("- ") for line in written.splitlines() if not line.strip().startswith("#")]
    return [each for each in values if each.strip() not in ("", "null", "~")]
