"""A machine with no model, on which a test installs small agents. Run as a script, this file is such an agent."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path


class Machine:
    def __init__(self, project):
        self.project, self.bin, self._notes = project, project.folder / "bin", project.folder / "notes"
        self.bin.mkdir()
        self._notes.mkdir()
        (self.bin / "git").symlink_to(shutil.which("git"))
        project.env["PATH"] = str(self.bin)
        project.unset_model()

    def install(self, program, manner="quiet"):
        command = shlex.join([sys.executable, "-I", __file__, manner, str(self._notes / program)])
        (self.bin / program).write_text(f"#!/bin/sh\nexec {command}\n")
        (self.bin / program).chmod(0o755)

    def noted(self, program):
        """What it saw when it last ran, or None."""
        path = self._notes / program
        return json.loads(path.read_text()) if path.exists() else None


def _send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def _act(manner, notes):
    sleep = [sys.executable, "-c", "import time; time.sleep(300)"]
    child = subprocess.Popen(sleep, stdout=subprocess.DEVNULL, start_new_session=True)
    noted = {"pids": [os.getpid(), child.pid], "folder": str(Path.cwd()), "env": dict(os.environ), "methods": []}
    status = {"logged_in": {"kind": "account", "label": "Max plan"}, "logged_out": {"kind": "none"}}.get(manner)
    hello = {"protocolVersion": 2 if manner == "newer" else 1}
    hello["agentCapabilities"] = {"_meta": {"authStatus": {}}} if status else {}
    session = {"sessionId": "s", "configOptions": [{"id": "model", "currentValue": "lab/free"}]}
    answer = {
        "refusing": {"error": {"code": -32000, "message": "No key."}},
        "failing": {"error": {"code": -32603, "message": "Internal error", "data": {"details": "Bad settings"}}},
        "garbled": {"result": []},
    }.get(manner, {"result": session})
    for request in map(json.loads, sys.stdin):
        noted["methods"].append(request["method"])
        notes.write_text(json.dumps(noted))
        if manner == "crashing":
            sys.exit(f"Cannot use {os.environ.get('ANTHROPIC_API_KEY')}")
        elif manner == "hanging":
            continue
        elif request["method"] == "initialize":
            _send(id=request["id"], result=hello)
        else:
            _send(id=request["id"], **answer)
            if status:  # after the session, as Claude Code's may be
                _send(method="_auth/status_update", params={"authStatus": status})


if __name__ == "__main__":
    _act(sys.argv[1], Path(sys.argv[2]))
