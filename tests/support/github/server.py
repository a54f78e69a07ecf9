"""The HTTP proxy through which gh and git reach github.localhost. It forwards nothing."""

import contextlib
import json
import os
import re
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.github import graph, rest
from tests.support.github.records import HOST, Repository

FAILURES = {401: "Bad credentials", 403: "API rate limit exceeded for user ID 1.", 502: "Server Error"}


class GitHub:
    """`origin` is the repository o/r. `seen` has the API's requests. While `failure` is a status, they all get it."""

    def __init__(self, project):
        self.project, self.repositories, self.seen, self.failure = project, {}, [], None
        self.lock = threading.Lock()
        self.listen(0)
        url = f"http://127.0.0.1:{self.server.server_port}"
        project.env |= {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}
        project.env |= {"GH_HOST": HOST, "GH_TOKEN": "dummy", "GH_TELEMETRY": "0", "GH_NO_UPDATE_NOTIFIER": "1"}
        project.git("config", "--global", f"http.http://{HOST}.proxy", url)
        self.origin = self.add("o/r", "origin", project.repo)
        project.git("branch", "--set-upstream-to", "origin/main")

    @property
    def pulls(self):
        return self.origin.pulls

    def add(self, name, remote, source, parent=None):
        bare = self.project.folder / "github" / f"{name}.git"
        self.project.git("clone", "--quiet", "--bare", str(source), str(bare))
        self.repositories[name] = Repository(name, bare, parent)
        self.project.git("remote", "add", remote, f"http://{HOST}/{name}.git")
        self.project.git("fetch", "--quiet", remote)
        return self.repositories[name]

    def fork(self):
        """As `gh repo fork` leaves it: the remote origin is me/r, and upstream is o/r, which refuses a push."""
        self.project.git("remote", "rename", "origin", "upstream")
        self.origin.permission = "READ"
        return self.add("me/r", "origin", self.origin.bare, self.origin)

    def listen(self, port):
        self.server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        self.server.github = self
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    @contextlib.contextmanager
    def offline(self):
        """Refuse connections, git's too."""
        self.close()
        with socket.socket() as held:  # or else another test might be given the port
            held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            held.bind(self.server.server_address)
            try:
                yield
            finally:
                self.listen(self.server.server_port)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        github, url, body = self.server.github, urlsplit(self.path), self.body()
        if url.hostname == HOST:
            return self.serve_git(github, url, body)
        asked = json.loads(body) if url.path == "/graphql" else None
        name = asked and "".join(re.findall(r"(?:query|mutation) (\w+)", asked["query"])[:1])
        github.seen.append(f"GraphQL {name}" if asked else f"{self.command} {url.path}")
        if status := github.failure if "dummy" in self.headers.get("Authorization", "") else 401:
            return self.send(status, {"message": FAILURES[status]}, {"X-RateLimit-Remaining": int(status != 403)})
        with github.lock:
            if asked:
                return self.send(200, graph.answer(github.repositories, asked["query"], asked.get("variables") or {}))
            return self.serve_rest(github, url)

    do_POST = do_GET

    def serve_rest(self, github, url):
        parts = url.path.split("/")[2:]
        repository = github.repositories.get("/".join(parts[:2]))
        found = rest.answer(repository, parts[2:]) if repository else None
        if not isinstance(found, list):
            return self.send(404, {"message": "Not Found"}) if found is None else self.send(200, found)
        query = dict(parse_qsl(url.query))
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        following = url._replace(query=urlencode(query | {"page": page + 1})).geturl()
        headers = {"Link": f'<{following}>; rel="next"'} if page * size < len(found) else {}
        return self.send(200, found[(page - 1) * size : page * size], headers)

    def serve_git(self, github, url, body):
        if not (repository := github.repositories.get(url.path[1:].partition(".git/")[0])):
            return self.send(404, {"message": "Not Found"})
        if "git-receive-pack" in self.path and repository.permission == "READ":
            return self.send(403, b"Permission denied to me.", {"Content-Type": "text/plain"})
        with github.lock:
            for pull in repository.pulls:
                assert pull.head  # which brings its ref up to date
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(repository.bare.parents[1]),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": graph.VIEWER,
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self.send(int(headers.pop("Status", "200")[:3]), content, headers)

    def body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2])
        return b"".join(chunks)

    def send(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        kind = "application/octet-stream" if data is body else "application/json"
        self.send_response(status)
        for name, value in ({"Content-Type": kind, "Content-Length": len(data)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)
