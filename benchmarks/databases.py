"""Builds each table once, on DuckDB or on a throwaway Postgres."""

import io
import re
import sys
from pathlib import Path

import duckdb
import psycopg
import pyarrow.csv

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cluster import Cluster


class Databases:
    def __init__(self, folder, stack, postgres=None):
        self.folder, self.stack, self.server = folder, stack, postgres

    def table(self, engine, name, select, key="id", view=None):
        """The source whose table t holds the rows of `select`, and whose view v is `view`."""
        name = re.sub(r"\W", "", name.lower())
        finish = [f"ALTER TABLE t ADD PRIMARY KEY ({key})"] * bool(key) + [f"CREATE VIEW v AS {view}"] * bool(view)
        if engine == "postgres":
            return self._postgres(f"bench_{name}", select, finish)
        path = self.folder / f"bench_{name}.duckdb"
        if not path.exists():
            with duckdb.connect(draft := path.with_suffix(".part")) as connection:
                connection.execute(
                    "; ".join(["SET enable_progress_bar = false", f"CREATE OR REPLACE TABLE t AS {select}", *finish])
                )
            draft.rename(path)
        return str(path)

    def _postgres(self, name, select, finish):
        self.server = self.server or self.stack.enter_context(Cluster()).url
        url = f"{self.server.rpartition('/')[0]}/{name}"
        with psycopg.connect(self.server, autocommit=True) as server:
            if server.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchall():
                return url
            server.execute(f"CREATE DATABASE {name}")
        with duckdb.connect() as local, psycopg.connect(url, autocommit=True) as connection:
            rows = local.sql(select)
            types = (str(kind).replace("DOUBLE", "FLOAT8").replace("TINYINT", "SMALLINT") for kind in rows.types)
            columns = ", ".join(f'"{column}" {kind}' for column, kind in zip(rows.columns, types, strict=True))
            connection.execute(f"CREATE TABLE t ({columns})")
            copy_into(connection, rows)
            for statement in (*finish, "VACUUM ANALYZE t", "CHECKPOINT"):
                connection.execute(statement)
        return url


def copy_into(connection, rows):
    with connection.cursor().copy("COPY t FROM STDIN (FORMAT csv)") as copy:
        for batch in rows.to_arrow_reader(50_000):
            pyarrow.csv.write_csv(batch, text := io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False))
            copy.write(text.getvalue())


def execute(source, sql):
    with psycopg.connect(source, autocommit=True) if "://" in source else duckdb.connect(source) as connection:
        connection.execute(sql)


def append(source, select):
    if "://" not in source:
        return execute(source, f"INSERT INTO t {select}")
    with duckdb.connect() as local, psycopg.connect(source, autocommit=True) as connection:
        return copy_into(connection, local.sql(select))
