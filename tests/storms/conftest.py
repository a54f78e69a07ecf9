import pytest

pytest.register_assert_rewrite("tests.storms.audit", "tests.storms.users")
