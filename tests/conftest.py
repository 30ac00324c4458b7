import os
import shutil
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings
from support.hub import serving
from support.repo import Repo
from support.upstream import Upstream
from support.world import World

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("ledger.sources.github.client.FIRST_PAUSE", 0.001)
    monkeypatch.setattr("ledger.sources.github.issues.WRITE_PAUSE", 0.001)


@pytest.fixture(autouse=True)
def local_remotes_only(monkeypatch):
    """For code that is called directly, and so runs git in this process's environment."""
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")


@pytest.fixture
def project(tmp_path):
    """Makes a repository, after `init`, whose GitHub serves the history."""
    with ExitStack() as stack:

        def make(history, **options):
            root = tmp_path / f"project{len(list(tmp_path.iterdir()))}"
            return Repo.create(root, stack.enter_context(serving(history.world)), **options)

        yield make


@pytest.fixture
def laptop(tmp_path):
    """A repository with no GitHub."""
    return Repo.create(tmp_path / "laptop")


@pytest.fixture
def upstream(tmp_path):
    """A real history with one commit, which GitHub serves too."""
    with serving(World()) as hub:
        project = Upstream(tmp_path / "upstream", hub)
        project.start()
        yield project


@pytest.fixture
def tool():
    """Finds a program that is not a Python package. CI has them all, so there a missing one is a failure."""

    def find(name):
        if not (path := shutil.which(name)):
            (pytest.fail if os.environ.get("FUZZ_LEDGER_ALL_TOOLS") else pytest.skip)(f"{name} is not installed")
        return path

    return find
