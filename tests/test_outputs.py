"""write and save."""

import csv
import gzip
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow as pa
import pyarrow.parquet
import pytest
from tables import mixed, rows_of

import dbsample


def test_parquet(tmp_path):
    chosen = dbsample.sample(mixed(500), size=20, weight_column="w")
    chosen.write(path := tmp_path / "out.parquet")
    assert pyarrow.parquet.read_table(path) == chosen.to_arrow()
    assert chosen.to_pandas()["w"].tolist() == chosen.weights.tolist()
    assert [file.name for file in tmp_path.iterdir()] == ["out.parquet"]


def test_intervals_in_parquet(tmp_path):
    with duckdb.connect() as connection:
        chosen = dbsample.sample(connection, query="SELECT INTERVAL '1 month 2 days' AS gap", size=1)
    chosen.write(tmp_path / "out.parquet")
    assert rows_of(dbsample.sample(tmp_path / "out.parquet", size=1)) == rows_of(chosen)


@pytest.mark.parametrize(("name", "delimiter"), [("o.csv", ","), ("o.tsv", "\t"), ("o.csv.gz", ",")])
@pytest.mark.parametrize("rows", [0, 2])
def test_csv(tmp_path, name, delimiter, rows):
    table = pa.table({"a": ["007", 'x,"\n'], "A": [0.1 + 0.2, None], 'b,"c': [2**62, 1]}).slice(0, rows)
    dbsample.sample(table, size=5).write(path := tmp_path / name)
    with (gzip.open if name.endswith("gz") else open)(path, "rt", newline="") as file:
        found = list(csv.reader(file, delimiter=delimiter))
    assert found == [["a", "A", 'b,"c'], ["007", repr(0.1 + 0.2), str(2**62)], ['x,"\n', "", "1"]][: rows + 1]


def test_write_never_replaces_the_source(tmp_path):
    pyarrow.parquet.write_table(mixed(100), source := tmp_path / "in.parquet")
    (link := tmp_path / "link.parquet").symlink_to(source)
    chosen = dbsample.sample(str(tmp_path / "in*.parquet"), size=5)
    for path in (source, link):
        with pytest.raises(dbsample.UsageError, match="is the source"):
            chosen.write(path)
    assert len(pyarrow.parquet.read_table(source)) == 100


def test_write_never_replaces_a_file_that_a_query_reads(tmp_path):
    pyarrow.parquet.write_table(mixed(100), source := tmp_path / "in.parquet")
    with duckdb.connect() as connection:
        connection.execute(f"CREATE VIEW v AS FROM '{tmp_path}/*.parquet'")
        for chosen in (dbsample.sample(connection, "v", size=5), dbsample.sample(connection, query=f"FROM '{source}'")):
            with pytest.raises(dbsample.UsageError, match="is the source"):
                chosen.write(source)


@pytest.mark.parametrize("name", ["out.parquet", "out.csv"])
def test_a_full_disk_leaves_the_old_file(tmp_path, name):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    pyarrow.parquet.write_table(mixed(9000), tmp_path / "in.parquet")
    (tmp_path / name).write_text("old")
    command = [sys.executable, "-m", "dbsample", "sample", "in.parquet", "--size", "8000", "-o", name]
    done = subprocess.run(command, cwd=tmp_path, preexec_fn=limit_files, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "Cannot write" in done.stderr
    assert ((tmp_path / name).read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)


def test_save_replaces_only_its_own_tables(engine):
    engine.load("t", mixed(200), "id")
    engine.run("CREATE TABLE theirs AS SELECT 1 AS a; CREATE VIEW a_view AS SELECT 1 AS a")
    for size, weight_column in ((10, None), (20, "w"), (30, None)):
        chosen = dbsample.sample(engine.source, "t", size=size)
        chosen.save("ours", weight_column)
        assert sorted(map(repr, engine.run("SELECT * FROM ours"))) == sorted(rows_of(chosen.to_arrow(weight_column)))
    with pytest.raises(dbsample.UsageError, match="overwrite=True"):
        chosen.save("THEIRS")
    with pytest.raises(dbsample.UsageError, match="not a plain table"):
        chosen.save("a_view", overwrite=True)
    assert engine.run("SELECT * FROM theirs") == [(1,)]
    chosen.save("theirs", overwrite=True)
    assert engine.run("SELECT count(id) FROM theirs") == [(30,)]


@pytest.mark.parametrize(
    "source",
    [
        {"table": "t"},
        {"table": "v"},
        {"query": "SELECT * FROM v WHERE id < 0"},
        {"query": "SELECT * FROM t WHERE false"},
        {"table": "other", "where": "a IN (SELECT id FROM t)"},
    ],
)
def test_save_never_replaces_the_source(engine, source):
    engine.load("t", mixed(200), "id")
    engine.run("CREATE VIEW v AS SELECT * FROM t; CREATE TABLE other AS SELECT 3 AS a")
    with pytest.raises(dbsample.UsageError, match="never replaced"):
        dbsample.sample(engine.source, size=5, **source).save("t", overwrite=True)
    assert engine.run("SELECT count(*) FROM t") == [(200,)]


def test_a_failed_save_keeps_the_old_table(postgres):
    postgres.load("t", mixed(200), "id")
    dbsample.sample(postgres.source, "t", size=5, where="flag").save("ours")
    postgres.run("ALTER TABLE ours ADD CHECK (flag); CREATE VIEW on_top AS SELECT id FROM ours")
    with pytest.raises(dbsample.OutputError, match="check constraint"):
        dbsample.sample(postgres.source, "t", size=50).save("ours")
    assert postgres.run("SELECT count(*) FROM on_top") == [(5,)]


def test_racing_saves_do_not_mix(postgres):
    postgres.load("t", mixed(200), "id")
    samples = [dbsample.sample(postgres.source, "t", size=50, seed=seed) for seed in range(6)]
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda chosen: chosen.save("ours"), samples))
    assert sorted(map(repr, postgres.run("SELECT * FROM ours"))) in [sorted(rows_of(chosen)) for chosen in samples]
