"""A real S3 server on loopback. `make elsewhere` installs it, and takes the rest of the network away."""

import contextlib
import os
import shutil
import subprocess

import pytest
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.support.project import eventually

KEYS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test-secret-0000"}
BUCKET = "tasks"
# Below the ports that the kernel hands out and those of tasks, and apart from Ray's, which start at 10002.
_PORTS = {"master.port": 7333, "volume.port": 7380, "filer.port": 7388, "s3.port": 7339}
_GRPC = {f"{name}.grpc": port + 100 for name, port in _PORTS.items()}
_ENDPOINT = f"http://127.0.0.1:{_PORTS['s3.port']}"


@pytest.fixture(scope="session")
def bucket():
    return S3Store(
        BUCKET,
        endpoint=_ENDPOINT,
        access_key_id=KEYS["AWS_ACCESS_KEY_ID"],
        secret_access_key=KEYS["AWS_SECRET_ACCESS_KEY"],
        client_options={"allow_http": True},
    )


@pytest.fixture(scope="session")
def s3(tmp_path_factory, bucket):
    """The variables that lead to it. It has one bucket."""
    weed = shutil.which("weed")
    assert weed, "run `make elsewhere`"
    folder = tmp_path_factory.mktemp("s3")
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), **KEYS}
    options = [f"-{name}={port}" for name, port in (_PORTS | _GRPC).items()]
    options += ["-s3.port.iceberg=0", "-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=100"]
    command = [weed, "server", f"-dir={folder}", "-ip=127.0.0.1", "-s3", *options]

    def is_ready():
        assert server.poll() is None, (folder / "log").read_text()
        with contextlib.suppress(BaseError, FileNotFoundError):
            return bucket.put("ready", b"x" * 100_000)  # the server makes a bucket at its first object
        return None

    with (folder / "log").open("w") as log, subprocess.Popen(command, env=env, stdout=log, stderr=log) as server:
        try:
            eventually(is_ready, 240)
            eventually(is_ready, 240)  # the second write waits for the bucket's volumes, which takes 15 seconds
            yield {**KEYS, "AWS_ENDPOINT_URL": _ENDPOINT}
        finally:
            server.kill()
