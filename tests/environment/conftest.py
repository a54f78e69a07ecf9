import pytest

from tests.support.modes import MODES, SANDBOXES, enter


@pytest.fixture(params=MODES)
def permissions(request, project):
    return enter(project, request.param)


@pytest.fixture(params=SANDBOXES)
def confined(request, project):
    return enter(project, request.param)
