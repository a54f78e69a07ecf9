"""Requests go by the proxy and the certificates of the shell that dispatched the task."""

import ssl
import subprocess

import pytest

from sessions.events import Notice
from sessions.providers.request import ModelError, OutageError
from sessions.providers.route import route_to
from tests.providers.proxies import HOST, Proxy
from tests.support.model_server import ModelServer
from tests.support.scripts import Turn, finish

PLAIN, SECURE = f"http://{HOST}/v1", f"https://{HOST}/v1"


def page(status):
    return f"HTTP/1.1 {status}\r\nContent-Length: 13\r\nConnection: close\r\n\r\n<p>Denied</p>".encode()


@pytest.fixture
def proxy(model):
    yield (proxy := Proxy(model.server_port))
    proxy.close()


@pytest.fixture
def certificate(tmp_path, chat, proxy):
    """The model is now behind TLS, with a certificate that no system trusts."""
    file, key = tmp_path / "own.pem", tmp_path / "own.key"
    options = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={HOST} -addext subjectAltName=DNS:{HOST}"
    subprocess.run(["openssl", *options.split(), "-keyout", key, "-out", file], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(file, key)
    chat.server = ModelServer(tls)
    proxy.target_port = chat.server.server_port
    yield file
    chat.server.close()


@pytest.mark.parametrize(
    ("variable", "scheme"),
    [("HTTP_PROXY", "http://"), ("http_proxy", ""), *(("ALL_PROXY", f"socks{kind}://") for kind in ("5", "5h", ""))],
)
async def test_a_model_is_reached_through_a_proxy(chat, proxy, variable, scheme):
    chat.connect(base_url=PLAIN, env={variable: scheme + proxy.address})
    assert (await chat.ask(Turn("Hi"), attempts=1)).text == "Hi"
    assert await chat.models.model_ids(chat.model.provider) == ["scripted"]


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_certificates_are_the_tasks_own(chat, proxy, certificate, scheme, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    env = {"HTTPS_PROXY": f"{scheme}://{proxy.address}"}
    chat.connect(base_url=SECURE, env=env | {"PWD": str(certificate.parent), "SSL_CERT_FILE": certificate.name})
    assert (await chat.ask(Turn("Hi"), attempts=1)).text == "Hi"
    chat.connect(base_url=SECURE, env=env)
    with pytest.raises(ModelError, match="SSL_CERT_FILE") as raised:
        await chat.ask(Turn("Hi"), attempts=1)
    assert not isinstance(raised.value, OutageError)


async def test_a_model_on_this_machine_needs_neither(chat, proxy):
    chat.connect(env={"HTTP_PROXY": proxy.address, "ALL_PROXY": "nonsense://", "SSL_CERT_FILE": "/gone"})
    assert (await chat.ask(Turn("Hi"))).text == "Hi" and not proxy.asked


@pytest.mark.parametrize(
    ("url", "exempt", "direct"),
    [
        ("https://api.lab.invalid", "*", True),
        ("https://api.lab.invalid", "other, LAB.invalid", True),
        ("https://api.lab.invalid", ".lab.invalid", True),
        ("https://api.lab.invalid", "*.lab.invalid:443", True),
        ("https://api.lab.invalid", "lab.invalid:80", False),
        ("https://api.biglab.invalid", "lab.invalid,,.", False),
        ("http://192.0.2.7:8000", "192.0.2.0/24", True),
        ("http://192.0.2.7:8000", "192.0.2.70", False),
        ("http://[2001:db8::1]:8000", "[2001:db8::1]:8000", True),
        ("http://[2001:db8::1]:8000", "2001:db8::/32", True),
        *((f"http://{host}:8000", "", True) for host in ("localhost", "llm.localhost", "[::1]", "0.0.0.0")),
    ],
)
def test_no_proxy(url, exempt, direct):
    assert bool(route_to(url, {"ALL_PROXY": "socks5://127.0.0.1:1", "NO_PROXY": exempt}).proxy) != direct


@pytest.mark.parametrize(
    ("url", "scheme", "refusal", "waits"),
    [
        (PLAIN, "http", page("403 Forbidden"), False),
        (PLAIN, "http", page("407 Proxy Authentication Required"), False),
        (SECURE, "http", page("407 Proxy Authentication Required"), False),
        (SECURE, "socks5", b"\x05\xff", False),
        (PLAIN, "http", page("502 Bad Gateway"), True),
        (SECURE, "http", page("503 Service Unavailable"), True),
        (SECURE, "http", b"HTTP/1.1 200 OK\r\n\r\n", True),
        (SECURE, "socks5", page("400 Bad Request"), True),
    ],
)
async def test_a_proxys_refusal_names_the_proxy_and_not_the_key(chat, proxy, url, scheme, refusal, waits):
    proxy.refusal = refusal
    chat.connect(base_url=url, env={"ALL_PROXY": f"{scheme}://me:hunter2@{proxy.address}"})
    with pytest.raises(ModelError, match=f"the proxy {proxy.address} from ALL_PROXY") as raised:
        await chat.ask(Turn("Hi"), attempts=2)
    assert isinstance(raised.value, OutageError) == waits and len(proxy.asked) == 1 + waits
    assert "key" not in str(raised.value).lower() and "hunter2" not in f"{raised.value} {chat.model}"


async def test_a_wrong_key_behind_a_proxy_is_still_a_wrong_key(chat, proxy):
    chat.connect(base_url=PLAIN, env={"HTTP_PROXY": proxy.address})
    with pytest.raises(ModelError, match="Check the key"):
        await chat.ask(Turn(status=401, error="Incorrect API key"))


@pytest.mark.parametrize(
    ("variable", "value"),
    [("HTTPS_PROXY", "socks4://me:hunter2@127.0.0.1:1"), ("HTTPS_PROXY", "127.0.0.1:port"), ("SSL_CERT_FILE", "/gone")],
)
async def test_a_setting_that_cannot_be_used_is_named(chat, proxy, variable, value):
    chat.connect(base_url=SECURE, env={"HTTPS_PROXY": proxy.address, variable: value})
    with pytest.raises(ModelError, match=rf"{variable}.*continue") as raised:
        await chat.ask(Turn("Hi"))
    assert "hunter2" not in str(raised.value)


def test_a_task_has_its_own_shells_proxy_and_a_failed_one_takes_a_mended_one(lone, proxy):
    wrong = Proxy(0)
    wrong.refusal = page("403 Forbidden")
    lone.env |= {"OPENAI_BASE_URL": PLAIN, "HTTP_PROXY": wrong.address}
    failed = lone.rest(lone.start(lone.model.script(finish())), "failed")
    assert wrong.address in failed.error
    del lone.env["HTTP_PROXY"]
    lone.env["ALL_PROXY"] = f"socks5://{proxy.address}"
    lone.done(finish())
    lone.cli("continue", failed.id)
    lone.rest(failed)
    assert any("HTTP_PROXY" in notice.text for notice in lone.events(failed, Notice))
    wrong.close()
