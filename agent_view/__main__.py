"""The `agent-view` command."""

import os
import sys


def main() -> None:
    _keep_the_users_code_off_the_import_path()
    from agent_view.cli.main import run

    sys.exit(run(sys.argv[1:]))


def _keep_the_users_code_off_the_import_path() -> None:
    """With PYTHONPATH=. a repository's own `sessions` or `goals` would be imported in place of ours."""
    if (named := os.environ.get("PYTHONPATH")) is not None:
        theirs = set(map(os.path.realpath, named.split(os.pathsep)))
        ours = os.path.realpath(f"{__file__}/../..")
        sys.path[:] = [path for path in sys.path if os.path.realpath(path) not in theirs - {ours}]


if __name__ == "__main__":
    main()
