import os

import pytest
from cluster import Cluster, binaries
from engines import DuckDB, Postgres
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def missing(what):
    """A visible skip on a developer's machine, and a failure in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def postgres_server():
    if url := os.environ.get("DBSAMPLE_TEST_POSTGRES"):
        yield url
        return
    if not binaries():
        missing("Postgres binaries, or a superuser's URL in DBSAMPLE_TEST_POSTGRES")
    with Cluster() as cluster:
        yield cluster.url


@pytest.fixture
def duck(tmp_path):
    return DuckDB(tmp_path)


@pytest.fixture
def postgres(postgres_server):
    database = Postgres(postgres_server)
    yield database
    database.close()


@pytest.fixture(params=["duck", "postgres"])
def engine(request):
    return request.getfixturevalue(request.param)
