"""Snapshots of the SQL that the builders make. UPDATE_SQL=1 rewrites them, so that a change shows in the diff."""

import os
from pathlib import Path

import pytest

import dbsample

SQL = Path(__file__).parents[1] / "sql"
OPTIONS = {"features": ["age", "plan"], "stratum_size": 8000}


@pytest.mark.parametrize(("method", "rows"), [("simsam", 20_000), ("spread", 2)])
def test_snapshot(engine, method, rows):
    engine.run((SQL / "demo.sql").read_text().split("CREATE TABLE orders")[0])
    if method == "spread":
        made = dbsample.to_sql(engine.source, "users", size=rows, **OPTIONS)
    else:
        made = dbsample.explain(engine.source, "users", method=method, **OPTIONS).sql
    made = made.replace(f'"{Path(engine.source).stem}".', "")
    made = "".join(line.rstrip() + "\n" for line in made.splitlines())
    snapshot = SQL / "generated" / f"{method}.{engine.name}.sql"
    if os.environ.get("UPDATE_SQL"):
        snapshot.write_text(made)
    assert made == snapshot.read_text()
    assert len(engine.run(made)) == rows
