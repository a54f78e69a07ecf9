"""Mistakes in settings, put into words that say how to mend them."""

import difflib
import re
from collections.abc import Mapping
from typing import Any, get_args

from pydantic import BaseModel


def suggestion(name: str, known: Mapping[str, object]) -> str:
    nearest = difflib.get_close_matches(name.lower(), known, n=1)
    return f"Did you mean `{nearest[0]}`?" if nearest else f"The choices are {', '.join(known)}."


def complaint(fault: Mapping[str, Any], root: type[BaseModel]) -> str:
    """What is wrong with a setting. It never quotes the value, which could be a key."""
    match fault["type"]:
        case "extra_forbidden":
            *table, name = fault["loc"]
            if name in ("api_key", "key", "token"):
                return "is not a setting. Keep the key in an environment variable, and name that in `key_variable`."
            if len(table) == 2 and name[:1].isdigit() and isinstance(fault["input"], dict):
                return f'has a dot in its name, which needs quotes, as in [{table[0]}."gpt-5.4"].'
            if table and name in root.model_fields:
                return "is not a setting. Move that line to the top of the file, above the first [table]."
            return f"is not a setting. {suggestion(name, _section_at(root, table).model_fields)}"
        case "missing":
            return "is missing."
        case "tuple_type" | "too_short":
            return 'should be a list, such as ["one", "two"].'
        case "model_type" | "dict_type":
            return "should be a table."
    return re.sub(r"^(Input|Value error,) ", "", fault["msg"]) + "."


def _section_at(section: type[BaseModel], table: list[str]) -> type[BaseModel]:
    names = iter(table)
    for name in names:
        hint: Any = section.model_fields[name].annotation
        if getattr(hint, "__origin__", None) is dict:
            next(names)  # the user's own name for an entry
        section = next(kind for kind in get_args(hint) or [hint] if issubclass(kind, BaseModel))
    return section
