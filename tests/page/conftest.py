import pytest

from tests.support.browser import Visitor, launched
from tests.support.front_end import FrontEnd


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session, because the async tests of other modules cannot run while it is open."""
    with launched() as browser:
        yield browser


@pytest.fixture
def device():
    return "phone"


@pytest.fixture
def served(request):
    """`agent-view serve` on the test's `lone`, or else its `project`."""
    with FrontEnd(request.getfixturevalue("lone" if "lone" in request.fixturenames else "project")) as front_end:
        yield front_end


@pytest.fixture
def newcomer(chromium, device):
    """Has opened no address yet."""
    visitor = Visitor(chromium, device)
    yield visitor
    visitor.context.close()
    assert visitor.faults == []


@pytest.fixture
def user(served, newcomer):
    newcomer.visit(served.page)
    return newcomer
