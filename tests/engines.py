"""A fresh, real database for each test, behind one small interface."""

import io
import itertools
import os

import duckdb
import psycopg
import pyarrow as pa
import pyarrow.csv
import sqlalchemy as sa

_numbers = itertools.count()
_POSTGRES_TYPES = {"DOUBLE": "DOUBLE PRECISION", "FLOAT": "REAL", "TINYINT": "SMALLINT", "VARCHAR": "TEXT"}


def quote(name):
    return '"' + name.replace('"', '""') + '"'


class DuckDB:
    name = "duckdb"

    def __init__(self, folder):
        self.source = str(folder / f"test{next(_numbers)}.duckdb")
        self.run("SELECT 1")

    def connect(self):
        return duckdb.connect(self.source)

    def run(self, sql):
        with self.connect() as connection:
            return connection.execute(sql).fetchall()

    def load(self, name, rows, key=None):
        """Replaces the table `name` by an Arrow table, a frame or a dict of columns."""
        with self.connect() as connection:
            connection.register("incoming", pa.table(rows))
            connection.execute(f"CREATE OR REPLACE TABLE {quote(name)} AS FROM incoming")
            if key:
                connection.execute(f"ALTER TABLE {quote(name)} ADD PRIMARY KEY ({key})")

    def close(self):
        pass


class Postgres:
    name = "postgres"

    def __init__(self, server):
        self.server, self.database = server, f"dbsample_test_{os.getpid()}_{next(_numbers)}"
        self.source = sa.make_url(server).set(database=self.database).render_as_string(hide_password=False)
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {self.database}")

    def connect(self):
        return psycopg.connect(self.source, autocommit=True)

    def run(self, sql):
        with self.connect() as connection:
            cursor = connection.execute(sql)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description else []

    def load(self, name, rows, key=None):
        rows = pa.table(rows)
        columns = [f"{quote(field.name)} {_declared(field.type)}" for field in rows.schema]
        columns += [f"PRIMARY KEY ({key})"] if key else []
        self.run(f"DROP TABLE IF EXISTS {quote(name)}; CREATE TABLE {quote(name)} ({', '.join(columns)})")
        pyarrow.csv.write_csv(pa.table(list(map(_printable, rows.columns)), rows.column_names), text := io.BytesIO())
        with self.connect() as connection:
            with connection.cursor().copy(f"COPY {quote(name)} FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write(text.getvalue())
            connection.execute(f"ANALYZE {quote(name)}")

    def close(self):
        with psycopg.connect(self.server, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {self.database} WITH (FORCE)")


def _declared(arrow):
    if pa.types.is_list(arrow) or pa.types.is_fixed_size_list(arrow):
        return _declared(arrow.value_type) + "[]"
    with duckdb.connect() as connection:
        declared = str(connection.from_arrow(pa.table([pa.nulls(0, arrow)], ["v"])).types[0])
    return _POSTGRES_TYPES.get(declared, declared)


def _printable(column):
    if not pa.types.is_nested(column.type):
        return column
    return pa.array([None if row is None else "{" + ",".join(map(repr, row)) + "}" for row in column.to_pylist()])
