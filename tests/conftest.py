import pytest
from hypothesis import HealthCheck, settings
from support import text

from offcoder.estimators.registry import ESTIMATORS

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def forget_users_estimators():
    before = dict(ESTIMATORS)
    yield
    ESTIMATORS.clear()
    ESTIMATORS.update(before)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def source(folder):
    """A text file, alone in the working directory."""
    path = folder / "notes.txt"
    path.write_bytes(text(20_000))
    return path
