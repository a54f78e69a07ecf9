"""Changing settings in `config.toml` while keeping the user's comments and layout."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sessions.config import ConfigError, parse_config, read_config


def edit_config(path: Path, changes: Mapping[tuple[str, ...], object]) -> None:
    """Set each setting, or remove it if its value is None. The file is replaced whole, and only by a valid one."""
    import tomlkit

    document = tomlkit.parse(read_config(path))
    for (*tables, name), value in changes.items():
        table: Any = document
        for key in tables:
            if key not in table and value is not None:
                table[key] = {}
            table = table.get(key, {})
        if value is None:
            table.pop(name, None)
        else:
            table[name] = value
    text = tomlkit.dumps(document)
    parse_config(text, path)
    _replace(path.resolve(), text)  # resolved, so that a link into the user's dotfiles stays a link


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.new")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(mode=0o600)
        draft.write_text(text, encoding="utf-8")
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from None
