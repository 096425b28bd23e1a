"""Postgres types: how they are compared, and how their text becomes Arrow."""

import re
from collections.abc import Sequence
from decimal import Decimal

import duckdb
import psycopg
import pyarrow as pa

from dbsample.arrays import Array
from dbsample.backends.catalog import check_names
from dbsample.backends.postgres.connection import Connection, run
from dbsample.backends.result import LocalResult
from dbsample.columns import Column, Kind, kind_of

_KINDS = {
    r"smallint|integer|bigint": Kind.INTEGER,
    r"real|double precision": Kind.FLOAT,
    r"numeric(\([-\d,]+\))?": Kind.DECIMAL,
    r"boolean": Kind.BOOLEAN,
    r"date|timestamp.* zone|time\S* without time zone|interval[^[]*": Kind.TIME,
    r"uuid": Kind.UUID,
    r"bytea": Kind.BYTES,
    r"(real|double precision)\[\]|(.*\.)?(vector|halfvec)(\(\d+\))?": Kind.VECTOR,
}
SENT_AS_IS = r"smallint|integer|bigint|real|double precision|boolean|text|bpchar|character( varying)?(\(\d+\))?"
# DuckDB reads this text too, which gives a sample the same Arrow types on both engines.
_CASTS = {
    r"date": "CAST(v AS DATE)",
    r"timestamp\S* without time zone": "CAST(v AS TIMESTAMP)",
    r"timestamp\S* with time zone": "CAST(v AS TIMESTAMPTZ)",
    r"time(\(\d\))? without time zone": "CAST(v AS TIME)",
    r"interval[^[]*": "CAST(replace(v, '+', '') AS INTERVAL)",
    r"numeric(\(\d+,\d+\))": r"CAST(v AS DECIMAL\1)",
    r"bytea": "from_hex(substr(v, 3))",
    r"(.*\.)?(vector|halfvec)(\(\d+\))?": "CAST(v AS FLOAT[])",
}
_ARRAY_TYPES = {"smallint[]": pa.int16(), "integer[]": pa.int32(), "bigint[]": pa.int64(), "real[]": pa.float32()}


def describe(connection: Connection, origin: str) -> tuple[Column, ...]:
    with psycopg.RawCursor(connection) as cursor:
        found = cursor.execute(f"SELECT * FROM {origin} LIMIT 0".encode(), prepare=False, binary=True).pgresult
        assert found is not None
        fields = [((found.fname(i) or b"").decode(), found.ftype(i), found.fmod(i)) for i in range(found.nfields)]
    check_names([name for name, _, _ in fields])
    declared = run(
        connection,
        """SELECT format_type(t.oid, modifier::int), typcategory IN ('S', 'E')
           FROM unnest($1::bigint[], $2::bigint[]) WITH ORDINALITY f(id, modifier, place)
           JOIN pg_type t ON t.oid = id::oid ORDER BY place""",
        [oid for _, oid, _ in fields],
        [modifier for _, _, modifier in fields],
    )
    return tuple(
        Column(i, fields[i][0], Kind.TEXT if text else kind_of(name, _KINDS), name)
        for i, (name, text) in enumerate(declared)
    )


class PostgresResult(LocalResult):
    """Types outside SENT_AS_IS are stored as text. One with a value that Arrow cannot hold stays text."""

    def __init__(self, columns: Sequence[Column], stored: pa.Table, weights: Array) -> None:
        super().__init__(columns, stored, weights)
        self._decoded: pa.Table | None = None

    def arrow(self) -> pa.Table:
        if self._decoded is None:
            decoded = [_decoded(self.stored[column.index], column.declared) for column in self.columns]
            self._decoded = pa.Table.from_arrays(decoded, names=[column.name for column in self.columns])
        return self._decoded


def _decoded(text: pa.ChunkedArray, declared: str) -> pa.ChunkedArray | pa.Array:
    try:
        if declared.endswith("[]"):
            return _arrays(text, declared)
        if declared == "numeric":
            return pa.array([value and Decimal(value) for value in text.to_pylist()])
        for form, cast in _CASTS.items():
            if match := re.fullmatch(form, declared):
                with duckdb.connect(config={"temp_directory": ""}) as connection:
                    connection.register("texts", pa.Table.from_arrays([text], names=["v"]))
                    connection.execute("SET TimeZone = 'UTC'")
                    return connection.sql(f"SELECT {match.expand(cast)} FROM texts").to_arrow_table()[0]
    except (duckdb.Error, pa.ArrowException, psycopg.DataError, TypeError):
        pass
    return text


def _arrays(text: pa.ChunkedArray, declared: str) -> pa.Array:
    types = psycopg.postgres.types
    element = re.sub(r"\(.*\)|\[\]", "", declared)
    known = types.get(element) if element not in ("json", "jsonb", "uuid", "interval") else None
    loader = psycopg.adapt.Transformer().get_loader((known or types["text"]).array_oid, psycopg.pq.Format.TEXT)
    values = pa.array([value and loader.load(value.encode()) for value in text.to_pylist()])
    flat = pa.types.is_list(values.type) and not pa.types.is_list(values.type.value_type)
    return values.cast(pa.list_(_ARRAY_TYPES[declared])) if flat and declared in _ARRAY_TYPES else values
