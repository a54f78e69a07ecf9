"""A tool's definition for the model: few bytes, in the part of JSON Schema that every provider accepts."""

import inspect
from functools import cache
from typing import Any

from sessions.providers.request import ToolSpec
from sessions.tools.tool import Tool

_KEPT = ("type", "description", "enum", "required")


@cache
def spec(tool_class: type[Tool]) -> ToolSpec:
    schema = tool_class.model_json_schema()
    parameters = _plain(schema, schema.get("$defs", {}))
    parameters.pop("description", None)
    return ToolSpec(tool_class.name, " ".join(inspect.cleandoc(tool_class.__doc__ or "").split()), parameters)


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Without titles, defaults, references and null unions. Bounds go too: validation still holds them."""
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        # Inside itself, a recursive type is just an object.
        inner = _plain(definitions[name], {**definitions, name: {"type": "object"}})
        return inner | {key: schema[key] for key in _KEPT if key in schema}
    plain = {key: schema[key] for key in _KEPT if key in schema}
    if "const" in schema:
        plain["enum"] = [schema["const"]]
    if union := schema.get("anyOf") or schema.get("oneOf"):
        choices = [_plain(choice, definitions) for choice in union if choice.get("type") != "null"]
        return (choices[0] if len(choices) == 1 else {"anyOf": choices}) | plain
    if plain.get("type") == "array":
        plain["items"] = _plain(schema.get("items", {}), definitions)
    if "properties" in schema:
        plain["properties"] = {name: _plain(field, definitions) for name, field in schema["properties"].items()}
    return plain
