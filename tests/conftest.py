import pytest
from hypothesis import HealthCheck, settings
from support import text

from offcoder import registry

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
    before = {kind: dict(entries) for kind, entries in registry.DEFINED.items()}
    yield
    registry.DEFINED.clear()
    registry.DEFINED.update(before)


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
