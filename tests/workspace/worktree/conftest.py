import pytest

from tests.support.mounting import rerun_in_namespace


@pytest.fixture
def data(tmp_path):
    """A folder of the user's to mount. A test that asks for it runs in a mount namespace."""
    (folder := tmp_path / "data").mkdir()
    (folder / "rows.csv").write_text("rows\n")
    yield folder
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"rows.csv": "rows\n"}


def pytest_pyfunc_call(pyfuncitem):
    return ("data" in pyfuncitem.funcargs and rerun_in_namespace(pyfuncitem)) or None
