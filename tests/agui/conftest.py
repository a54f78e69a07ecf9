import pytest

from tests.support.front_end import FrontEnd


@pytest.fixture
def front(project):
    with FrontEnd(project) as front:
        yield front
