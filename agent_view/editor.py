"""The user's editor."""

import os
import re
import shlex
import shutil
from pathlib import Path

from sessions.errors import AgentViewError

_LIKE_VS_CODE = r"code|(vs)?codium|cursor|windsurf|positron"
_AT_A_LINE = {
    r"[gmnr]?vim?|view|vis|neovide|nano|pico|x?emacs|emacsclient|micro|kak|joe|jed|mg|ne|mcedit|gedit|bbedit": (
        "+{line} {file}"
    ),
    _LIKE_VS_CODE: "--goto {file}:{line}",
    r"subl|sublime_text|zed|zeditor|hx|helix": "{file}:{line}",
    r"idea|pycharm|charm|webstorm|phpstorm|goland|clion|rider|rubymine|rustrover|datagrip|studio|kate|mate|geany|xed": (
        "--line {line} {file}"
    ),
}


def editor_command() -> list[str]:
    try:
        return shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi")
    except ValueError as error:
        raise AgentViewError(f"$VISUAL or $EDITOR is not a command: {error}.") from error


def command_to_open(file: Path, line: int | None = None) -> list[str]:
    """The path is made absolute, so that it cannot be read as an option. An unknown editor is given no line."""
    command = editor_command()
    words = (_form(command) if line else "{file}").split()
    return [*command, *(word.format(file=file.absolute(), line=line) for word in words)]


def option_for_host(destination: str) -> list[str]:
    """For an editor that runs here and opens a host's files itself. Any other runs there."""
    can = _form(editor_command()[:1]) == _AT_A_LINE[_LIKE_VS_CODE]
    return ["--remote", f"ssh-remote+{destination.removeprefix('ssh://')}"] if can else []


def _form(command: list[str]) -> str:
    """The editor may come after `env`, be a link such as Debian's `editor`, or be `vim.basic` or `idea64`."""
    linked = [os.path.realpath(found) for word in command[:1] if (found := shutil.which(word))]
    for word in (*command, *linked):
        for names, form in _AT_A_LINE.items():
            if re.fullmatch(rf"({names})([-.\d].*)?", Path(word).name.lower()):
                return form
    return "{file}"
