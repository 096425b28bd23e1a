"""Roles, grants and concurrent readers, which only Postgres has."""

import secrets
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from tables import mixed
from test_store import columns, failure, rows, stocked

from dbsample import OutputError, UsageError, store


@pytest.fixture
def role(postgres):
    """Makes roles that are dropped afterwards. Gives the name and a URL."""
    made = []

    def make(creation="CREATE ROLE sampler LOGIN"):
        made.append(name := f"role_{secrets.token_hex(4)}")
        postgres.run(f"{creation.replace('sampler', name)}; ALTER ROLE {name} PASSWORD 'hunter2'")
        url = sa.make_url(postgres.source).set(username=name, password="hunter2")
        return name, url.render_as_string(hide_password=False)

    yield make
    for name in made:
        postgres.run(f"DROP OWNED BY {name} CASCADE; DROP ROLE {name}")


def may(postgres, name, privilege, table):
    return postgres.run(f"SELECT has_table_privilege('{name}', '{table}', '{privilege}')")[0][0]


def test_default_privileges_leak_nothing_and_grants_survive(postgres, role):
    (reader, url), (narrow, _) = role(), role()
    postgres.run(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC, {narrow}")
    postgres.run("ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO PUBLIC")
    stocked(postgres)
    ours = postgres.run("SELECT 'dbsample.' || tablename FROM pg_tables WHERE schemaname = 'dbsample'")
    assert not any(may(postgres, narrow, "SELECT, INSERT", table) for (table,) in [*ours, ("s",)])
    postgres.run(f"GRANT SELECT ON s TO {reader}; GRANT SELECT (id, z) ON s TO {narrow}")
    for change in ("DELETE FROM t WHERE id < 90", "ALTER TABLE t ADD n INTEGER", "ALTER TABLE t DROP z"):
        postgres.run(change)
        store.refresh(postgres.source)
        with psycopg.connect(url) as connection:
            assert connection.execute("SELECT count(*) FROM s").fetchall() == [(50,)]
        assert postgres.run(f"SELECT has_column_privilege('{narrow}', 's', 'id', 'SELECT')") == [(True,)]
        assert not may(postgres, narrow, "SELECT", "s")


def test_the_documented_role_is_enough_and_only_it_is_trusted(postgres, role):
    postgres.load("orders", mixed(300))
    postgres.run("CREATE TABLE users (); CREATE TABLE private (n INTEGER)")
    owner, url = role((Path(__file__).parents[1] / "sql" / "role.sql").read_text())
    member, member_url = role(f"CREATE ROLE sampler LOGIN IN ROLE {owner}")
    for stranger in (postgres.source, role()[1]):
        with pytest.raises(UsageError, match=f"belongs to the role '{owner}'"):
            store.init(stranger)
    store.init(member_url)
    store.define(url, "s", "orders", size=10)
    store.refresh(url)
    postgres.run("ALTER TABLE orders DROP z")
    store.refresh(member_url)
    assert postgres.run("SELECT schemaname, viewowner FROM pg_views WHERE viewname = 's'") == [("samples", owner)]
    postgres.run(f"GRANT SELECT ON private TO {member}; UPDATE dbsample.definitions SET source = 'private'")
    with pytest.raises(store.RefreshError, match="permission denied"):
        store.refresh(member_url)
    assert "hunter2" not in str(postgres.run("SELECT * FROM dbsample.runs, dbsample.samples, dbsample.definitions"))


@pytest.mark.parametrize("right", ["UPDATE (options) ON dbsample.definitions", "CREATE ON SCHEMA dbsample"])
def test_nothing_runs_while_an_outsider_can_write(postgres, role, right):
    outsider, _ = role()
    stocked(postgres).run(f"GRANT USAGE ON SCHEMA dbsample TO {outsider}; GRANT SELECT ON dbsample.runs TO {outsider}")
    store.refresh(postgres.source)
    postgres.run(f"GRANT {right} TO {outsider}")
    with pytest.raises(UsageError, match=f"{outsider} can write"):
        store.refresh(postgres.source)


def test_a_dependent_view_survives_a_new_column_and_stops_a_lost_one(postgres):
    stocked(postgres).run("CREATE VIEW above AS SELECT id, z FROM s; ALTER TABLE t ADD n INTEGER")
    store.refresh(postgres.source)
    before = rows(postgres, "above")
    assert columns(postgres)[-1] == "n"
    postgres.run("ALTER TABLE t DROP z")
    assert all(word in failure(postgres) for word in ("'z'", "view above"))
    with pytest.raises(OutputError, match="depend"):
        store.drop(postgres.source, "s")
    assert rows(postgres, "above") == before


@pytest.mark.parametrize("change", ["DELETE FROM t WHERE id < 1500", "ALTER TABLE t ADD n INTEGER"])
def test_an_old_snapshot_keeps_its_sample(postgres, change):
    before = [row[:2] for row in rows(stocked(postgres))]
    with postgres.connect() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        postgres.run(change)
        store.refresh(postgres.source)
        assert reader.execute("SELECT id, x FROM s ORDER BY id").fetchall() == before


def test_an_unchanged_source_rewrites_no_row(postgres):
    [(table,)] = stocked(postgres).run("SELECT tablename FROM pg_tables WHERE tablename LIKE 'sample\\_%'")
    versions = f"SELECT xmin::text FROM dbsample.{table} UNION SELECT xmin::text FROM dbsample.samples"
    before = postgres.run(versions)
    store.refresh(postgres.source)
    assert postgres.run(versions) == before


def test_engines_and_connections_without_autocommit(postgres):
    engine = sa.create_engine(sa.make_url(stocked(postgres).source).set(drivername="postgresql+psycopg"))
    with psycopg.connect(postgres.source) as plain, engine.connect() as wrapped:
        for database in (plain, wrapped, engine):
            assert store.refresh(database, full=True, wait=0)[0].status == "succeeded"
    engine.dispose()
    assert postgres.run("SELECT count(*) FROM dbsample.runs WHERE status = 'succeeded'") == [(4,)]


def test_a_name_that_would_be_cut_is_refused(postgres):
    with pytest.raises(UsageError, match="63 bytes"):
        store.define(stocked(postgres).source, "n" * 64, "t")
