"""Ways to end a supervisor at one exact point, where a kill at random would seldom fall."""

import contextlib
import os
import shutil
import sqlite3

from tests.supervisor.merging.helpers import program


def kill_after(project, name, words):
    """Once the program has run with these words, its caller is killed, once. Call it before any task starts."""
    fuse, folder = project.folder / f"{name}.fuse", project.folder / "programs"
    fuse.touch()
    kill = f'case "$*" in *"{words}"*) rm {fuse} 2>/dev/null && kill -9 $PPID; esac'
    program(folder / name, f'{shutil.which(name)} "$@"; status=$?; {kill}; exit $status')
    project.env["PATH"] = f"{folder}{os.pathsep}{project.env['PATH']}"


@contextlib.contextmanager
def cut_short_at(project, table, condition):
    """Inside, no row that meets the condition can be stored. Then the supervisor is killed."""
    with contextlib.closing(sqlite3.connect(project.client.home.database)) as database:
        database.execute(
            f"CREATE TRIGGER cut BEFORE INSERT ON {table} WHEN {condition} BEGIN SELECT RAISE(ABORT, 'cut short'); END"
        )
        yield
        project.kill_supervisor()
        database.execute("DROP TRIGGER cut")
