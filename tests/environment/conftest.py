import pytest

from tests.support.modes import SANDBOXES, enter


@pytest.fixture
def permissions(request, project):
    """Of the mode that the test names, as with `in_modes`."""
    return enter(project, request.param)


@pytest.fixture(params=SANDBOXES)
def confined(request, project):
    return enter(project, request.param)
