"""Prints the public surface of whichever Agent View it can import, a line for each thing that programs rely on."""

import importlib
import inspect
import re
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints
from unittest import mock

import msgspec
import typer.main
from pydantic import BaseModel

from agent_view.agui import interrupts, server
from agent_view.cli.app import app
from sessions import config, plugins
from sessions.task import Pending, PendingKind
from sessions.version import __version__

PACKAGES = ("agent_view", "sessions", "goals")
NAMED = {
    "sessions.client": ("AgentViewError", "Client", "Options", "Subscription", "Task"),
    "sessions.plugins": ("Event", "Job", "Outcome", "Plugin", "Task", "Tool", "ToolCall", "ToolError"),
    "goals": ("Author", "Goal", "GoalError", "Item", "Status"),
    "goals.markdown": ("read_goal", "write_goal", "read_plan", "write_plan"),
}
if __version__ != "0.1.0":
    NAMED |= {"sessions.hosts": ("Host", "HostStatus"), "agent_view.web.server": ("WebServer",)}
WHOLE = ("sessions.errors", "sessions.task", "sessions.events", "sessions.reports")


def commands():
    group = typer.main.get_command(app)
    for name, command in {"(none)": group, **group.commands}.items():
        yield f"command {name}"
        arguments = [param for param in command.params if param.param_type_name == "argument"]
        for param in command.params:
            words = [f"argument-{arguments.index(param) + 1}"] if param in arguments else param.opts
            for word in words:
                yield f"command {name} {word}{'...' if param.multiple or param.nargs < 0 else ''}"
                yield from (f"command {name} {word}={value}" for value in values(param.type_descriptor.annotation))
                if param.required:
                    yield f"required {name} {word}"


def routes():
    with mock.patch.object(server, "Threads"):  # which would start a supervisor
        first_release = hasattr(server, "_application")
        served = server._application(None, "localhost", "token") if first_release else server.application(None, None)
        for route in served.routes:
            yield from (f"route {method} {route.path}" for method in route.methods)
    for kind in get_args(PendingKind):
        schema = interrupts.interrupt_for(Pending(id="", kind=kind, text="")).response_schema
        yield from (f"interrupt {kind} {name}" for name in schema["properties"])


def settings(section=config.Config, table=""):
    for name, field in section.model_fields.items():
        yield f"setting {table}{name}"
        yield from (f"setting {table}{name}={value}" for value in values(field.annotation))
        for kind in get_args(field.annotation) or [field.annotation]:
            if inspect.isclass(kind) and issubclass(kind, BaseModel):
                yield from settings(kind, f"{table}{name}.")


def variables():
    source = "".join(path.read_text() for path in Path(config.__file__).parent.rglob("*.py"))
    return (f"variable {name}" for name in re.findall(r'"(AGENT_VIEW_[A-Z_]+)"', source))


def values(hint):
    return get_args(hint) if get_origin(hint) is Literal else [value for one in get_args(hint) for value in values(one)]


def python_names():
    for module in map(importlib.import_module, (*NAMED, *WHOLE)):
        own = (name for name, value in vars(module).items() if name[0].isupper() and is_defined_in(value, module))
        for name in NAMED.get(module.__name__) or own:
            yield f"python {module.__name__}.{name}"
            yield from described(name, getattr(module, name))
    for name in ("shell", "store"):
        yield from members(f"Job.{name}", get_type_hints(plugins.Job)[name])


def is_defined_in(value, module):
    return get_origin(value) is Literal or getattr(value, "__module__", None) in (module.__name__, "types")


def described(name, value):
    if inspect.isfunction(value):
        yield from signature(name, value)
    elif inspect.isclass(value):
        yield from members(name, value)
        if issubclass(value, Exception):
            yield from (f"python {name} is {base.__name__}" for base in value.__mro__[1:-2])
        elif name not in ("Job", "Subscription", "Tool"):  # which users never build
            yield from signature(name, value)
        if issubclass(value, msgspec.Struct):
            yield from json_fields(name, value)
    else:
        yield from (f"value {name} {getattr(one, '__name__', one)}" for one in get_args(value))


def members(owner, kind):
    ours = [base for base in kind.__mro__ if base.__module__.partition(".")[0] in PACKAGES]
    for name in {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}:
        if not name.startswith(("_", "model_")):
            yield f"python {owner}.{name}"
            if inspect.isfunction(member := getattr(kind, name, None)):
                yield from signature(f"{owner}.{name}", member)


def signature(name, function):
    if inspect.iscoroutinefunction(function):
        yield f"python {name} is async"
    for place, parameter in enumerate(p for p in inspect.signature(function).parameters.values() if p.name != "self"):
        named = parameter.kind is parameter.KEYWORD_ONLY
        many = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        default = f"={parameter.default!r}" if isinstance(parameter.default, str | int | float | None) else ""
        yield f"python {name}({'*' if many else '' if named else f'{place + 1}: '}{parameter.name}{default})"
        if parameter.default is parameter.empty and not many:
            yield f"required {name} {parameter.name}"


def json_fields(name, kind):
    if tag := kind.__struct_config__.tag:
        yield f"json {name}.type={tag}"
    for field in msgspec.structs.fields(kind):
        yield f"json {name}.{field.encode_name}"
        yield from (f"value {name}.{field.encode_name} {value}" for value in values(field.type))


def surface():
    return {*commands(), *routes(), *settings(), *variables(), *python_names()}


if __name__ == "__main__":
    # What `Job` has gained since the first release is for the built-in tools, and is not promised.
    first = set(Path(__file__).with_name("24a7f9a.txt").read_text().splitlines())
    print("\n".join(sorted(line for line in surface() if " Job." not in line or line in first)))
