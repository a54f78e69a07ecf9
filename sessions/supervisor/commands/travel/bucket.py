"""Exports in S3, or in a store that speaks its protocol. It blocks."""

import contextlib
import datetime
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from obstore import exceptions
from obstore.store import S3Store

from sessions.errors import AgentViewError
from sessions.supervisor.commands.travel.parcel import SUFFIX
from sessions.supervisor.commands.travel.places import Fetched, is_export
from sessions.text import one_line

_ADDRESS = re.compile(r"s3://([A-Za-z0-9][\w.-]*)(?:/(.*))?", re.IGNORECASE | re.ASCII)
_ENDPOINT = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(?::(\d{1,5}))?(/[\w./-]*)?", re.ASCII)
_SETTINGS = {
    "access_key_id": ("AWS_ACCESS_KEY_ID",),
    "secret_access_key": ("AWS_SECRET_ACCESS_KEY",),
    "session_token": ("AWS_SESSION_TOKEN",),
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
    "endpoint": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"),
}
_SILENCE, _WHOLE = datetime.timedelta(seconds=60), datetime.timedelta(hours=12)
_ADVICE = {
    "NoSuchBucket": "There is no such bucket. Create it, or check its name.",
    "InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|AccessDenied|403 Forbidden|401 Unauthorized": (
        "The keys were refused. Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and what they may do there."
    ),
    "error sending request|timed out": "The server cannot be reached. Check your network and AWS_ENDPOINT_URL.",
    "404 Not Found": "It is not there. Check the address.",
}


class BucketPlace:
    def __init__(self, address: str, env: Mapping[str, str]) -> None:
        if not (parts := _ADDRESS.fullmatch(address)):
            raise AgentViewError("That is no S3 address. Write it as s3://bucket/folder, with no keys in it.")
        self._bucket, self._path = parts[1], (parts[2] or "").strip("/")
        config = _config(env)
        with self._explained():
            self._store = S3Store(
                self._bucket,
                client_options={
                    "allow_http": config.get("endpoint", "").startswith("http://"),
                    "read_timeout": _SILENCE,
                    "timeout": _WHOLE,
                },
                retry_config={"max_retries": 3, "retry_timeout": _SILENCE},
                **config,
            )

    def put(self, file: Path) -> str:
        key = f"{self._path}/{file.name}".lstrip("/")
        with self._explained():
            self._store.put(key, file)
        return self._address(key)

    def fetch(self, folder: Path) -> list[Fetched]:
        with self._explained():
            keys = [self._path] if is_export(self._path.rpartition("/")[2]) else self._listed()
            fetched = [Fetched(self._address(key), folder / f"fetched-{at}{SUFFIX}") for at, key in enumerate(keys)]
            for key, (_, file) in zip(keys, fetched, strict=True):
                with file.open("wb") as copy:
                    copy.writelines(self._store.get(key).stream())
        return fetched

    def _listed(self) -> list[str]:
        found = self._store.list_with_delimiter(self._path or None)["objects"]
        return sorted(each["path"] for each in found if is_export(each["path"].rpartition("/")[2]))

    def _address(self, key: str) -> str:
        return f"s3://{self._bucket}/{key}"

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.BaseError, FileNotFoundError, ValueError) as error:
            advice = next((text for signs, text in _ADVICE.items() if re.search(signs, str(error))), None)
            cause = one_line(str(error).partition("\n\nDebug source")[0], 400)
            advice = advice or f"{cause}. Check the address and AWS_REGION."
            raise AgentViewError(f"Cannot use {one_line(self._address(self._path))}. {advice}") from None


def _config(env: Mapping[str, str]) -> dict[str, Any]:
    given = {key: next(filter(None, map(env.get, names)), "").strip() for key, names in _SETTINGS.items()}
    # Without keys, obstore would ask a cloud's metadata address for some.
    if not (given["access_key_id"] and given["secret_access_key"]):
        raise AgentViewError(
            "S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Set them; for a profile, "
            "`aws configure export-credentials --format env` prints them."
        )
    # obstore panics at what cannot go into a request.
    if given["endpoint"] and not _is_address(given["endpoint"]):
        raise AgentViewError("AWS_ENDPOINT_URL is no address. Write it as https://host or http://host:port.")
    for key, value in given.items():
        if not re.fullmatch(r"[\w-]*" if key == "region" else r"[ -~]*", value, re.ASCII):
            raise AgentViewError(f"{_SETTINGS[key][0]} has a character that cannot be sent. Set it again.")
    return {key: value for key, value in given.items() if value}


def _is_address(endpoint: str) -> bool:
    return bool((parts := _ENDPOINT.fullmatch(endpoint)) and int(parts[2] or 0) < 2**16)
