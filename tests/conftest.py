import pytest


@pytest.fixture(autouse=True, scope="session")
def outside_ci():
    """A first night's verdict depends on this variable, so a test that needs it sets it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("CI", raising=False)
        yield
