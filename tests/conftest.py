import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.daemon")

from tests.daemon import Daemon  # noqa: E402
from tests.support.speech.model import install_language_models  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_sessionstart():
    """Daemons use these if they are there, so no test may run before they are."""
    install_language_models()


@pytest.fixture
def daemon():
    """The real daemon with the built-in arm, as it starts: disabled."""
    with Daemon() as running:
        yield running


@pytest.fixture
def robot(daemon):
    """The same, enabled."""
    daemon("robot.enable")
    return daemon
