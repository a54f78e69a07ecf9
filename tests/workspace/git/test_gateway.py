"""The gateway to git."""

from sessions.workspace.git import gateway
from sessions.workspace.git.gateway import Git


def test_output_is_whole_however_long_the_thread_was_kept_waiting(project, monkeypatch):
    monkeypatch.setattr(gateway, "_POLL_SECONDS", 0)  # as if every poll had used up its time before it could read
    assert Git(project.repo, project.env).paths("ls-files") == [".gitignore", "one.txt", "two.txt"]
