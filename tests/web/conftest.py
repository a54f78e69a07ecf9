import contextlib
import http.client
from urllib.parse import urlsplit

import pytest


@pytest.fixture
def get():
    """Returns the response with its body unread. Its connection lasts until the test ends."""
    with contextlib.ExitStack() as links:

        def get(url, path, headers=None, method="GET", body=None):
            link = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
            links.callback(link.close)
            link.request(method, path, body, headers or {})
            return links.enter_context(link.getresponse())

        yield get
