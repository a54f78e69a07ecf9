"""The secrets that an export must not hold, as far as they can be known. It blocks."""

import contextlib
import mmap
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sessions.masking import HIDDEN, looks_secret
from sessions.text import well_formed
from sessions.workspace.worktree.worktree import Worktree

IN_MEMORY_BYTES = 8_000_000  # a larger file is searched where it lies

_SHAPES = re.compile(
    r"(?<=://)(?:[^/\s:@\"']*:[^/\s@\"']+|[\w-]{20,})(?=@)"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.{0,20000}?-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----"
    r"|\b(?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-|hf_|xox[abprs]-|[sr]k_live_|sk-|AIza)(?=[\w-]{0,99}\d)[\w-]{30,}"
    r"|\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    re.DOTALL | re.ASCII,
)
_IN_URL = re.compile(r"://(?:[^/\s:@]*:([^/\s@]+)|([\w-]{20,}))@")
_ASSIGNMENT = re.compile(r"""([\w.-]{1,200})["']?[ \t]*[=:][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"']+))""")
_SETTINGS_FILE = re.compile(r"\.env.*|.*\.env|\.npmrc|\.pypirc|\.dev\.vars|.*(secret|credential).*", re.IGNORECASE)
_ONE_TOKEN = re.compile(r"[\w+/.-]{16,}={,2}")
_CODE = re.compile(r"\$|[\w.]+[(\[]")  # such as `$OTHER` or `os.environ[`, which only says where a secret is
_WORD_OR_NUMBER = re.compile(r"[A-Za-z]{,11}|\d{,11}")
# Such as AUTH_HOST, KEY_FILE, KEYRING_BACKEND or GOPRIVATE, which say where or how a secret is used.
_SETTING = re.compile(
    r".*_(HOST|DOMAIN|FILE|PATH|DIR|SOCK|BACKEND|PROVIDER|MODEL|TYPE|ALGORITHM|NAME|REALM|AUDIENCE)"
    r"|GOPRIVATE|GIT_CONFIG_KEY_\d+",
    re.IGNORECASE,
)
_SECRET_ADDRESS = re.compile(r"SECRET|PRIVATE|DSN", re.IGNORECASE)
_PLAIN_ADDRESS = re.compile(r"https?://[\w.-]+(:\d+)?(/([a-z._-]{,15}\d?))*")  # with no room for a token
_SHORTEST = 8
_MAX_SETTINGS_BYTES = 200_000


class KnownSecrets:
    def __init__(self) -> None:
        self.sources: dict[str, str] = {}  # where each value is from

    def add(self, value: str, source: str) -> None:
        """Short values and plain words are left alone, since they turn up everywhere by chance."""
        for each in (value.strip(), *_passwords_in(value)):
            is_path = each.startswith(("./", "../", "~/")) or (each.startswith("/") and os.path.lexists(each))
            if len(each) >= _SHORTEST and not (_WORD_OR_NUMBER.fullmatch(each) or is_path):
                self.sources.setdefault(each, source)

    def add_variables(self, env: Mapping[str, str], keys: Iterable[str] = (), where: str = "") -> None:
        for name, value in env.items():
            if name in keys or (looks_secret(name, "") and not _is_setting(name, value)):
                self.add(value, f"{name}{where}")
            for password in _passwords_in(value):
                self.add(password, f"{name}{where}")

    def add_files(self, root: Path, untracked: Iterable[str], private: Iterable[str]) -> None:
        """From .env and its kin among the `untracked` files, and from all that are `private`."""
        for name in (*(path for path in untracked if _SETTINGS_FILE.fullmatch(Path(path).name)), *private):
            with contextlib.suppress(OSError):
                if (path := root / name).is_file() and path.stat().st_size <= _MAX_SETTINGS_BYTES:
                    self._add_file(well_formed(name), path.read_text("utf-8", "replace"))

    def _add_file(self, name: str, text: str) -> None:
        if _ONE_TOKEN.fullmatch(text.strip()):
            self.add(text, name)
        for key, double, single, bare in _ASSIGNMENT.findall(text):
            if not _CODE.match(bare):
                self.add_variables({key: double or single or bare}, where=f" in {name}")

    def add_git_config(self, worktree: Worktree) -> None:
        for entry in worktree.repository.attempt("config", "-z", "--list").out.split("\0"):
            key, _, value = entry.partition("\n")
            found = [value.rpartition(" ")[2]] if key.endswith((".extraheader", ".password", ".token")) else []
            for each in (*found, *_passwords_in(entry)):
                self.add(each, "a credential in git's config")

    def found_in(self, content: bytes | Path) -> list[str]:
        if isinstance(content, bytes):
            return [value for value in self.sources if os.fsencode(value) in content]
        if not content.stat().st_size:  # which cannot be mapped
            return []
        with content.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            return [value for value in self.sources if mapped.find(os.fsencode(value)) >= 0]

    def hide(self, text: str) -> str:
        for value in sorted((each for each in self.sources if each in text), key=len, reverse=True):
            text = text.replace(value, HIDDEN)
        return _SHAPES.sub(HIDDEN, text)


def _is_setting(name: str, value: str) -> bool:
    if "HOOK" in name.upper():  # whose address is the secret
        return False
    return bool(_SETTING.fullmatch(name) or (_PLAIN_ADDRESS.fullmatch(value) and not _SECRET_ADDRESS.search(name)))


def _passwords_in(text: str) -> Iterator[str]:
    return (password or token for password, token in _IN_URL.findall(text))
