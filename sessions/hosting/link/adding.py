"""`host add`: making the repository's place there, and finding out what will be different."""

import re
import socket
import tomllib
from urllib.parse import urlsplit

from sessions.config import load_config, read_config
from sessions.errors import AgentViewError, LinkDownError
from sessions.home import Home
from sessions.hosting import errands, habits
from sessions.hosting.link.tunnel import Tunnel
from sessions.text import listing, one_line
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import Checkout

_FOR_A_NEW_REPOSITORY = r"^(user\.(name|email)|remote\..*\.(url|pushurl|fetch|gh-resolved)|branch\..*\.(remote|merge))$"
_STAYS_HERE = ("dashboard", "serve")
_MAY_HOLD_SECRETS = ("notify", "mcp", "agents")


def require_fit(checkout: Checkout, destination: str, path: str | None) -> None:
    if not re.fullmatch(r"[^\s-]\S*", destination) or not destination.isprintable():
        raise AgentViewError(f"'{one_line(destination)}' is no destination. Give what you give ssh, such as me@box.")
    if re.fullmatch(r"[^:]+:[^:]*", destination) and "://" not in destination:
        raise AgentViewError("Give the folder with --path, and a port as ssh://HOST:PORT or in ~/.ssh/config.")
    if path is not None and not (path.strip() and path.isprintable()):
        raise AgentViewError("--path takes a folder on the host, such as work/shop.")
    if checkout.commit is None:
        raise AgentViewError(f"{checkout.root} has no commits yet, and a task starts from one. Make a first commit.")


def prepare(tunnel: Tunnel, git: Git, checkout: Checkout, path: str | None, home: Home) -> tuple[str, list[str]]:
    """Returns the checkout's full path there, and what the user should know."""
    config, left_out = _config_for_host(home)
    errand = errands.Prepare(
        path or f"agent-view/{checkout.root.name}",
        owner=f"{socket.gethostname()}:{checkout.git_dir}",
        may_share=path is not None,
        roots=tuple(git("rev-list", "--max-parents=0", "HEAD", "--").split()),
        object_format=git("rev-parse", "--show-object-format"),
        settings=_git_settings(git),
        lfs=habits.uses_filter(git, "lfs", "HEAD"),
        config=config,
    )
    there, host = tunnel.ask(errand), tunnel.destination
    if there.path == str(checkout.root) and tunnel.hello.socket == str(home.socket):
        raise AgentViewError(f"{host} is this machine, and that is this checkout. Name another host.")
    notes = [_lacking(habit, host, there.path) for habit in _habits_in_use(git) if habit not in there.habits]
    if there.took_config:
        without = f", less {listing(left_out)}, which may hold secrets" if left_out else ""
        notes.append(f"Your settings were copied to {host}:{there.config_file}{without}. Tasks follow that file.")
    elif config or left_out:
        notes.append(f"Tasks follow the settings in {host}:{there.config_file}, and not yours.")
    if (checkout.root / ".worktreeinclude").exists():
        notes.append(f"Ignored files stay here. Copy those that .worktreeinclude lists to {host}:{there.path}.")
    return there.path, notes


def check_out_submodules(tunnel: Tunnel, git: Git, path: str) -> list[str]:
    """Those that the user has. Returns what the user should know."""
    listed = git.attempt("config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$").out.split("\0")[:-1]
    present = [name for entry in listed if (git.folder / (name := entry.partition("\n")[2]) / ".git").exists()]
    try:
        if present:
            tunnel.ask(errands.CheckOutSubmodules(path, tuple(present)))
    except LinkDownError:
        raise
    except AgentViewError as error:
        return [f"Tasks lack the submodules until you check them out in {path}. {one_line(str(error), 400)}"]
    return []


def _habits_in_use(git: Git) -> list[str]:
    def in_use(habit: str) -> bool:
        return not habit.startswith(habits.FILTER) or habits.uses_filter(git, habit.removeprefix(habits.FILTER), "HEAD")

    return list(filter(in_use, habits.habits_of(git)))


def _lacking(habit: str, host: str, path: str) -> str:
    if habit == habits.HOOKS:
        return f"Merges are committed on {host}, where your commit hooks are not installed. Install them in {path}."
    if habit == habits.SIGNING:
        return f"Merges are committed on {host}, which does not sign commits. Set that up in {path}."
    return f"{host} lacks git's {habit}, so tasks read and commit those files as they are. Set it up in {path} first."


def _git_settings(git: Git) -> dict[str, str]:
    """Who commits, and where `publish` pushes. An address loses its password or token."""
    entries = git.attempt("config", "-z", "--get-regexp", _FOR_A_NEW_REPOSITORY).out.split("\0")[:-1]
    settings = {name: value for name, _, value in (entry.partition("\n") for entry in entries)}
    for name, value in settings.items():
        if re.match(r"https?://", value):
            settings[name] = (url := urlsplit(value))._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
    return settings


def _config_for_host(home: Home) -> tuple[str, list[str]]:
    """With the names of what it leaves out."""
    import tomlkit

    load_config(home, {})
    config = tomllib.loads(read_config(home.config_file))
    left_out = [f"[{name}]" for name in _MAY_HOLD_SECRETS if config.pop(name, None)]
    left_out += [f"{name}'s headers" for name, it in config.get("providers", {}).items() if it.pop("headers", None)]
    return tomlkit.dumps({name: value for name, value in config.items() if name not in _STAYS_HERE}), left_out
