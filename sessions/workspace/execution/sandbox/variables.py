"""The variables that make tools behave in the sandbox."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from sessions.workspace.execution.sandbox.view import View

_CACHES = {"npm_config_cache": "npm", "PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv", "GOCACHE": "go-build"}
# These hold installed programs, which could not be fetched again with the network off.
_INSTALLED = {"PLAYWRIGHT_BROWSERS_PATH": "ms-playwright", "COREPACK_HOME": "node/corepack"}
_RETRIES = (
    "npm_config_fetch_retries",
    "pnpm_config_fetch_retries",
    "PIP_RETRIES",
    "UV_HTTP_RETRIES",
    "CARGO_NET_RETRY",
)


def confined_variables(view: View, env: Mapping[str, str], *, cache_is_lent: bool) -> dict[str, str]:
    cache = view.own / "cache"
    variables: dict[str, str | Path] = {"XDG_CACHE_HOME": cache}
    variables |= {name: cache / folder for name, folder in _CACHES.items()}
    if not cache_is_lent:
        variables |= {name: env.get(name) or view.users_cache / place for name, place in _INSTALLED.items()}
        _share_installations(view.users_cache, cache)
    if not view.config.network:  # otherwise a refusal would take minutes to show
        variables |= dict.fromkeys(_RETRIES, "0") | {"npm_config_update_notifier": "false"}
    if "VIRTUAL_ENV" in env:  # a worktree's files are newer than the environment, so uv would build the project again
        variables["UV_NO_SYNC"] = "1"
    # Git LFS stores a file whenever git reads one, even for `status`.
    number = int(count) if (count := env.get("GIT_CONFIG_COUNT", "")).isdecimal() else 0
    variables["GIT_CONFIG_COUNT"] = str(number + 1)
    variables |= {f"GIT_CONFIG_KEY_{number}": "lfs.storage", f"GIT_CONFIG_VALUE_{number}": cache / "git-lfs"}
    return {name: str(value) for name, value in variables.items()}


def _share_installations(users: Path, own: Path) -> None:
    """A command may have put a link in its cache, so nothing is written through one."""
    if (users / "pypoetry/virtualenvs").is_dir() and _is_new(own / "pypoetry"):
        (own / "pypoetry/virtualenvs").symlink_to(users / "pypoetry/virtualenvs")
    if (users / "pre-commit/db.db").is_file() and _is_new(own / "pre-commit"):
        shutil.copyfile(users / "pre-commit/db.db", own / "pre-commit/db.db")  # it names each hook's folder in full


def _is_new(folder: Path) -> bool:
    try:
        folder.mkdir()
    except FileExistsError:
        return False
    return True
