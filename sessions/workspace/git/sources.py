"""Telling source files, tests and build output apart by their paths."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

_TEST = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__snapshots__|testdata|e2e)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py)$"
    r"|([._-](test|spec)|[a-z0-9](Test|Spec))s?\.\w+$"
)
_PROGRAM = re.compile(
    r"(?<!\.d)\.(pyx?|[cm]?[jt]s|[jt]sx|vue|svelte|rs|go|rb|php|java|kt|scala|swift|cs|[ch](pp)?|cc|exs?|erl|hs|ml"
    r"|clj|dart|lua|pl|zig|(ba|z)?sh)$"
)
_OTHER_SOURCE = re.compile(r"\.(s?css|less|html|sql|proto|graphql|pyi|tf)$")
_ASIDE = re.compile(
    r"(^|/)(\.[^/]*|docs?|examples?|scripts|benchmarks?)/|(^|/)\.[^/]*$|\.config\.\w+$|^(setup|noxfile)\.py$"
)
_OUTPUT = re.compile(r"\..*|_?build|_?site|dist|out|obj|target|coverage|htmlcov|vendor|tmp|logs?|.*\.egg-info")


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_source(path: str) -> bool:
    return bool(_PROGRAM.search(path) or _OTHER_SOURCE.search(path))


def should_be_checked(path: str) -> bool:
    """Whether it is a part of the program itself, which a check can be expected to load."""
    return bool(_PROGRAM.search(path)) and not is_test(path) and not _ASIDE.search(path)


def is_output_folder(name: str) -> bool:
    """Whether tools, and not people, usually fill an ignored folder of this name."""
    return bool(_OUTPUT.fullmatch(name))


def is_source_outside_output(path: str) -> bool:
    return is_source(path) and not any(map(is_output_folder, PurePosixPath(path).parent.parts))


def stem(path: str) -> str:
    """The part of its name that a compiled file shares with its source."""
    return PurePosixPath(path).name.partition(".")[0]


def is_made_from(path: str, origins: Iterable[str]) -> bool:
    """Whether its name says that a tool makes it: `api_pb2.py` from `api.proto`, or `_version.py` from git."""
    name, suffix = stem(path), PurePosixPath(path).suffix
    named_after = (origin for origin in origins if name == stem(origin) or name.startswith(f"{stem(origin)}_"))
    return name.strip("_") == "version" or any(not origin.endswith(suffix) for origin in named_after)
