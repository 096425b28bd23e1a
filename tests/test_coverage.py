import json
import subprocess
import sys
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables import mixed, rows_of, shuffled

import dbsample
from dbsample import SourceError, UsageError
from dbsample.quality import coverage

PLAIN = {"features": ["x", "z", "word"], "relevance": {"x": 2, "z": 1, "word": 1}, "scale": "range"}


def similarities(rows, kept):
    """Every row against every kept row, straight from the definition."""
    squares = 0.25 * (np.array(rows["word"].to_pylist())[:, None] != np.array(kept["word"].to_pylist()))
    for name, weight in (("x", 0.5), ("z", 0.25)):
        ours, theirs = rows[name].to_numpy()[:, None], kept[name].to_numpy()
        gaps = np.abs(ours - theirs) / (np.nanmax(ours) - np.nanmin(ours))
        squares += weight * np.where(np.isnan(gaps), np.isnan(ours) != np.isnan(theirs), gaps) ** 2
    return 1 - np.sqrt(squares)


@pytest.mark.parametrize("method", ["leader", "random", "guided"])
def test_each_row_gets_its_nearest_kept_row(engine, tmp_path, method):
    table = mixed(1500)
    engine.load("t", shuffled(table), "id")
    sample = dbsample.sample(engine.source, "t", method=method, size=300, target="label", **PLAIN)
    found = coverage(sample, output=tmp_path / "c.parquet")
    mapped, kept = pq.read_table(tmp_path / "c.parquet").sort_by("id"), sample.to_arrow()
    assert mapped.column_names == found.columns == ["id", "representative_id", "sample_row", "similarity"]
    assert mapped["id"].equals(table["id"]) and (found.rows, found.kept, found.certain) == (1500, 300, 1500)
    assert mapped["representative_id"].equals(kept["id"].take(mapped["sample_row"]))
    expected = similarities(table, kept)
    assert mapped["similarity"].to_numpy() == pytest.approx(expected.max(axis=1))
    assert expected[np.arange(1500), mapped["sample_row"]] == pytest.approx(expected.max(axis=1))
    assert found.least_similarity == pytest.approx(expected.max(axis=1).min())


def test_the_guarantee_can_be_checked_in_sql(engine):
    engine.load("t", mixed(2000), "id")
    sample = dbsample.sample(engine.source, "t", method="leader", threshold=0.8)
    sample.save("kept")
    for _ in range(2):
        coverage(sample, into="covered")
    checks = "count(*), min(similarity) >= 0.8, count(*) FILTER (WHERE c.id = kept.id)"
    joined = "covered c JOIN kept ON kept.id = representative_id"
    assert engine.run(f"SELECT {checks} FROM {joined}") == [(2000, True, len(sample))]


def test_keyless_rows_keep_their_values_and_match_on_every_engine(duck, postgres, tmp_path):
    table = mixed(400).drop_columns("id").rename_columns({"count": "similarity", "flag": 'a "b", c'})
    table = table.append_column("price", pa.array([Decimal(n) / 4 for n in range(400)], pa.decimal128(9, 2)))
    table, results = pa.concat_tables([table] * 3), []
    for seed, engine in enumerate((duck, postgres)):
        engine.load("t", shuffled(table, seed))
        found = coverage(engine.source, "t", size=150, output=tmp_path / "c.parquet", into="covered")
        mapped = pq.read_table(tmp_path / "c.parquet")
        assert sorted(rows_of(mapped.select(table.column_names))) == sorted(rows_of(table))
        assert found.columns[-1] == "similarity_2" and found.columns[8] == "representative_x"
        results += [sorted(rows_of(mapped)), sorted(map(repr, engine.run("SELECT * FROM covered")))]
    assert all(result == results[0] for result in results)


def test_a_large_sample_keeps_the_guarantee_and_exact_finds_the_nearest(tmp_path):
    points = np.random.default_rng(0).random((12_000, 12))
    frame, path = pa.table({f"x{i}": column for i, column in enumerate(points.T)}), tmp_path / "c.parquet"
    sample = dbsample.sample(frame, method="leader", threshold=0.8, scale="range", stratum_size=256)
    spans = np.ptp(points, axis=0) * np.sqrt(12)
    kept = points[sample.result.positions] / spans
    nearest = np.array([1 - np.linalg.norm(kept - point, axis=1).min() for point in points[:400] / spans])
    for exact in (False, True):
        found = coverage(sample, output=path, exact=exact)
        assert found.least_similarity >= 0.8 and (found.certain == 12_000) == exact
        is_nearest = np.isclose(pq.read_table(path)["similarity"].to_numpy()[:400], nearest)
        assert is_nearest.mean() >= (1 if exact else 0.9)


def test_rows_that_are_all_equally_far_apart():
    frame = pa.table({"word": [f"w{n}" for n in range(3000)] * 2})
    found = coverage(frame, features="word", method="leader", threshold=0.5)
    assert (found.kept, found.least_similarity) == (3000, 1.0)


def test_entities_replacement_and_nan():
    frame = pa.table({"owner": np.arange(600) // 6, "x": np.where(np.arange(600) % 9, np.arange(600) ** 0.5, np.nan)})
    assert coverage(dbsample.sample(frame, unit="owner", size=10)).kept == 60
    assert coverage(dbsample.sample(frame, method="random", size=900, replace=True)).kept == 900
    assert coverage(frame, size=600).least_similarity == 1


def test_every_type_reaches_the_table_unchanged(engine, tmp_path):
    engine.run(
        """CREATE TYPE mood AS ENUM ('up', 'down');
           CREATE TABLE t AS SELECT n % 7 AS n, CAST(CASE WHEN n % 2 = 0 THEN 'up' ELSE 'down' END AS mood) AS mood,
               ARRAY[n, 1] AS list, n * INTERVAL '1 hour' AS wait, CAST(md5(CAST(n AS TEXT)) AS UUID) AS token,
               CAST('ab' AS BYTEA) AS bytes, CAST('2020-01-01 10:00+02' AS TIMESTAMPTZ) AS moment
           FROM generate_series(1, 60) AS series(n)"""
    )
    coverage(engine.source, "t", size=6, into="covered", output=tmp_path / "c.parquet")
    same = "SELECT * FROM t INTERSECT SELECT n, mood, list, wait, token, bytes, moment FROM covered"
    assert engine.run(f"SELECT count(*) FROM ({same}) AS same") == [(60,)]
    assert len(pq.read_table(tmp_path / "c.parquet")) == 60


def test_a_value_that_only_text_holds(postgres, tmp_path):
    postgres.run("CREATE TABLE t AS SELECT n / 7.0 AS share, repeat('x', 2000) AS pad FROM generate_series(1, 3000) n")
    postgres.run("INSERT INTO t VALUES ('Infinity', '')")
    coverage(postgres.source, "t", size=5, output=tmp_path / "c.parquet")
    shares = pq.read_table(tmp_path / "c.parquet")["share"].to_pylist()
    assert sorted(shares) == sorted(share for (share,) in postgres.run("SELECT share::text FROM t"))


def test_the_source_and_other_tables_are_never_replaced(engine):
    engine.load("t", mixed(100), "id")
    engine.run("CREATE VIEW v AS SELECT * FROM t; CREATE TABLE mine AS SELECT 1 AS a")
    for into, overwrite, message in (("t", True, "never replaced"), ("mine", False, "did not save")):
        with pytest.raises(UsageError, match=message):
            coverage(engine.source, "v", size=10, into=into, overwrite=overwrite)
    assert engine.run("SELECT (SELECT count(label) FROM t), a FROM mine") == [(100, 1)]
    coverage(engine.source, "t", size=10, into="mine", overwrite=True)
    assert engine.run("SELECT count(similarity) FROM mine") == [(100,)]


def test_a_failed_save_leaves_the_old_table(postgres):
    postgres.load("t", mixed(100), "id")
    coverage(postgres.source, "t", size=100, into="covered")
    postgres.run("ALTER TABLE covered ADD CHECK (similarity = 1)")
    with pytest.raises(dbsample.OutputError):
        coverage(postgres.source, "t", size=10, into="covered")
    assert postgres.run("SELECT count(*) FROM covered") == [(100,)]


def test_a_changed_source_is_noticed(engine):
    engine.load("t", mixed(100), "id")
    sample = dbsample.sample(engine.source, "t", size=10)
    engine.run("UPDATE t SET x = x + 1")
    with pytest.raises(SourceError, match="has changed"):
        coverage(sample)


def test_wrong_calls(tmp_path):
    pq.write_table(mixed(50), path := tmp_path / "t.parquet")
    for source, options, message in (
        (path, {"output": path}, "never replaced"),
        (path, {"output": tmp_path / "c.txt"}, "format"),
        (path, {"into": "c"}, "no database"),
        (path, {"where": "false"}, "no rows"),
        (pa.table({"a": [1] * 9}), {"size": 2}, "No column is usable"),
        (dbsample.sample(path, size=5), {"size": 6}, "already"),
    ):
        with pytest.raises(UsageError, match=message):
            coverage(source, **options)
    assert list(tmp_path.iterdir()) == [path]


def test_the_command(engine, tmp_path):
    engine.load("t", mixed(500), "id")
    call = [sys.executable, "-m", "dbsample", "coverage", engine.source, "t", "--method", "leader", "--size", "50"]
    done = subprocess.run([*call, "-o", tmp_path / "c.csv", "--json"], capture_output=True, timeout=120, check=True)
    [(rows, least)] = duckdb.execute(
        "SELECT count(*), min(similarity) FROM read_csv(?)", [f"{tmp_path}/c.csv"]
    ).fetchall()
    assert (rows, least) == (500, json.loads(done.stdout)["least_similarity"])


@pytest.mark.parametrize("rows", [800, 5000])
def test_vectors_by_cosine(engine, tmp_path, rows):
    rng = np.random.default_rng(0)
    vectors = (np.tile(rng.normal(size=(rows, 24)), (2, 1)) + rng.normal(0, 0.1, (2 * rows, 24))).astype("f4")
    engine.load("t", {"id": np.arange(2 * rows), "v": pa.array(vectors.tolist(), pa.list_(pa.float32()))}, "id")
    sample = dbsample.sample(engine.source, "t", method="leader", threshold=0.95)
    assert coverage(sample, output=tmp_path / "c.parquet").least_similarity >= 0.95
    mapped = pq.read_table(tmp_path / "c.parquet").sort_by("id")
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = (units * units[mapped["representative_id"]]).sum(axis=1)
    assert mapped["similarity"].to_numpy() == pytest.approx(cosines, abs=1e-4)
    assert (units[:300] @ units[sample.to_arrow()["id"]].T).max(axis=1) == pytest.approx(cosines[:300], abs=1e-4)
