"""Makes a Python that has the checkout installed as editable import the task's files instead.

This runs in the project's interpreters, at their start, so it uses nothing but an old standard library. A copy of it
ends with a call of `start`.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

TYPE_CHECKING = False  # importing `typing` would slow every start
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType


class Redirect:
    """Asks the other finders, and turns an answer that lies in the checkout into its twin in the worktree."""

    def __init__(self, checkout: str, worktree: str, lent: "Sequence[str]") -> None:
        self.checkout, self.worktree = checkout, worktree
        others = (worktree, sys.prefix, sys.base_prefix, *lent)
        self.left_alone = tuple(folder + os.sep for folder in others if folder.startswith(checkout + os.sep))

    def twin(self, path: str) -> str:
        real = os.path.realpath(path)
        if os.path.isabs(path) and (real + os.sep).startswith(self.checkout + os.sep):
            return path if (real + os.sep).startswith(self.left_alone) else self.worktree + real[len(self.checkout) :]
        return path

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := hasattr(finder, "find_spec") and finder.find_spec(name, path, target):
                inside_a_package = path and finder is PathFinder and spec.origin  # whose path is already a twin
                return spec if inside_a_package else self.moved(name, spec)
        return None

    def moved(self, name: str, spec: ModuleSpec) -> "ModuleSpec | None":
        folders = list(spec.submodule_search_locations or ())
        if not (spec.has_location and spec.origin):
            if (twins := list(map(self.twin, folders))) != folders:
                spec.submodule_search_locations = twins
            return spec
        if (origin := self.twin(spec.origin)) == spec.origin:
            return spec
        if not os.path.exists(origin):  # what the task has deleted must not be found in the checkout
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec_from_file_location(name, origin)


def start(checkout: str, worktree: str, lent: "Sequence[str]") -> None:
    if not any(type(finder).__name__ == Redirect.__name__ for finder in sys.meta_path):
        redirect = Redirect(checkout, worktree, lent)
        sys.path[:] = dict.fromkeys(map(redirect.twin, sys.path))
        sys.meta_path.insert(0, redirect)
    if __name__ == "sitecustomize":
        _run_displaced_module()


def _run_displaced_module() -> None:
    """Python runs only the first `sitecustomize` on its path, and the system or the project may have one too."""
    here = os.path.dirname(__file__)
    later = sys.path[sys.path.index(here) + 1 :] if here in sys.path else []
    spec = PathFinder.find_spec(__name__, later)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))
