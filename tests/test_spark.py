import importlib.util
import os
import re
import shutil
import socket
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from conftest import missing
from spark_session import Spark, steps_on_source
from tables import every_method, mixed, rows_of, shuffled

import dbsample
from dbsample.errors import OutputError, SourceError, UsageError

pytestmark = [pytest.mark.xdist_group("spark"), pytest.mark.filterwarnings("ignore::FutureWarning")]

TABLE = mixed(500)
COPIES = pa.concat_tables([TABLE[:400], TABLE[:60], TABLE[:20]]).drop_columns("id")


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    if not (importlib.util.find_spec("pyspark") and (shutil.which("java") or os.environ.get("JAVA_HOME"))):
        missing("Java 17 and the extra spark")
    started = Spark(tmp_path_factory.mktemp("spark"))
    yield started
    started.session.stop()


@pytest.fixture(scope="module")
def frame(spark):
    return spark.frame(shuffled(TABLE))


def on_duckdb(table, **options):
    with duckdb.connect() as connection:
        connection.register("t", pa.table(table))
        return dbsample.sample(connection, "t", **options)


def assert_alike(chosen, expected):
    assert rows_of(chosen) == rows_of(expected)
    assert chosen.weights == pytest.approx(expected.weights)
    assert chosen.summary() | {"seconds": 0} == expected.summary() | {"seconds": 0}


def same_as_duckdb(spark, table, **options):
    chosen = dbsample.sample(spark.frame(shuffled(pa.table(table))), **options)
    assert_alike(chosen, on_duckdb(table, **options))
    return chosen


@pytest.mark.parametrize("key", ["id", None])
@pytest.mark.parametrize("method", every_method(40))
def test_every_method_gives_the_rows_of_duckdb(spark, method, key):
    options = every_method(40)[method] | {"target": "label", "stratum_size": 64, "key": key}
    same_as_duckdb(spark, TABLE if key else COPIES, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"size": 0.1, "by": "word", "include": "x > 2", "where": "count < 5", "target": "x"},
        {"method": "leader", "size": 60, "by": ["flag", "label"], "include": "x > 2", "stratum_size": 32},
        {"method": "simsam", "by": "flag", "include": "x > 2", "stratum_size": 64, "key": ["label", "id"]},
        {"size": 20, "unit": "day"},
        {"method": "random", "size": 600, "replace": True},
    ],
    ids=["spread", "leader", "simsam", "unit", "replace"],
)
def test_groups_pins_and_entities(spark, options):
    same_as_duckdb(spark, TABLE, **options)


@pytest.mark.parametrize(
    "options",
    [{"size": 50, "key": "id"}, {"size": 50, "key": []}, {"method": "simsam", "key": "id"}],
    ids=["spread", "keyless", "simsam"],
)
def test_a_thinned_table_never_passes_through_one_partition(spark, options):
    table = mixed(70_000).select(["id", "x", "count", "label"])
    before = spark.last_query()
    same_as_duckdb(spark, table, **options)
    steps = [step for plan in spark.plans(before) for step in steps_on_source(*plan)]
    assert any(step.startswith("Window") for step in steps)
    assert not funnels(steps)
    if "size" in options:
        assert not [step for step in steps if step.startswith("SortMergeJoin")]


def funnels(steps):
    return [step for step in steps if re.match(r"Exchange (SinglePartition|hashpartitioning\(\d)|Coalesce 1", step)]


def test_the_plan_check_sees_a_window_without_a_partition(spark, frame):
    before = spark.last_query()
    frame.selectExpr("row_number() OVER (ORDER BY x)").collect()
    assert funnels([step for plan in spark.plans(before) for step in steps_on_source(*plan)])


@pytest.mark.parametrize(("rows", "options"), [(0, {}), (1, {}), (5, {"size": 9})])
def test_tiny_tables(spark, rows, options):
    chosen = dbsample.sample(spark.frame(TABLE[:rows]), **options)
    assert sorted(rows_of(chosen)) == sorted(rows_of(TABLE[:rows]))
    assert chosen.to_spark().columns == TABLE.column_names


def test_rare_classes_and_wild_values(spark):
    wild = [None, np.nan, np.inf, -np.inf, -0.0, 1e300, *range(94)]
    table = {"v": pa.array(wild, pa.float64()), "same": [1] * 100, "nothing": pa.nulls(100, pa.string())}
    chosen = same_as_duckdb(spark, table | {"c": [0] * 94 + [1] * 5 + [2]}, size=20, target="c", method="spread")
    assert set(chosen.to_arrow()["c"].to_pylist()) == {0, 1, 2}
    same_as_duckdb(spark, table | {"id": range(100)}, key="id", method="leader", threshold=0.999)


def test_nulls_in_different_columns_are_different_rows(spark):
    chosen = same_as_duckdb(spark, {"a": [1, None] * 5, "b": [None, 1] * 5}, method="leader", threshold=1)
    assert sorted(rows_of(chosen)) == ["(1, None)", "(None, 1)"]


def test_types_come_out_unchanged_and_times_ignore_the_zone(spark):
    moments = [datetime(2020, 3, 8) + timedelta(minutes=17 * n, microseconds=n) for n in range(30)]
    table = pa.table(
        {
            "naive": moments,
            "zoned": [moment.replace(tzinfo=UTC) for moment in moments],
            "day": [date(1960 + n, 1, 1) for n in range(30)],
            "price": [Decimal(n * n) / 100 for n in range(30)],
            "big": [None, *(2**60 + n % 4 for n in range(29))],
            "blob": [bytes([n]) for n in range(30)],
            "vector": [[n / 3, 1.0] for n in range(30)],
            "record": [{"a": n} for n in range(30)],
            "pairs": pa.array([[("k", n)] for n in range(30)], pa.map_(pa.string(), pa.int64())),
        }
    )
    source = spark.frame(table).selectExpr("*", "make_dt_interval(0, 0, 0, price) AS wait")
    table = table.append_column("wait", [[timedelta(milliseconds=10 * n * n) for n in range(30)]])
    chosen, expected = dbsample.sample(source, method="simsam"), on_duckdb(table, method="simsam")
    assert chosen.to_spark().dtypes == source.dtypes
    positions = [moments.index(moment) for moment in expected.to_arrow()["naive"].to_pylist()]
    assert chosen.to_arrow().to_pylist() == table.take(positions).to_pylist()
    assert chosen.to_pandas()["big"].dtype.kind == "i"
    for name in ("naive", "zoned", "wait"):
        assert (
            dbsample.explain(source, size=5, features=name).tree == dbsample.explain(table, size=5, features=name).tree
        )


def test_names_and_values_stay_text(spark):
    names = ["a b", "q`\"'", "%s:{0}", "x.y", "select", "${user.name}", "c0", "weight", "pinned", "n" * 70]
    words = ["it's", "a\\b", "${user.name}", "{0}", "--", "\\'"]
    table = pa.table({name: [words[(n // (p + 1)) % 6] for n in range(60)] for p, name in enumerate(names)})
    options = {"method": "leader", "threshold": 0.5, "by": "x.y", "features": names[:2], "stratum_size": 4}
    chosen = dbsample.sample(spark.session.createDataFrame(table), **options)
    assert_alike(chosen, on_duckdb(table, **options))
    assert chosen.to_spark("w.1").columns == [*names, "w.1"]


def test_the_session_is_left_as_it_was(spark, frame):
    cached = frame.where("id >= 0").cache()
    before = spark.leftovers()
    query = "SELECT word, max(x) AS x FROM source GROUP BY word -- done"
    assert len(dbsample.sample(cached, query=query, size=3).to_arrow()) == 3
    with pytest.raises(UsageError, match="not unique"):
        dbsample.sample(cached.distinct(), size=3, key="label")
    assert spark.leftovers() == before
    cached.unpersist()


def test_a_source_that_changes_between_reads(spark, frame):
    with pytest.raises(SourceError, match="different rows on two reads"):
        dbsample.sample(frame.selectExpr("id", "current_timestamp() AS now"), size=1.0)
    chosen = dbsample.sample(spark.session, query="SELECT id, rand() AS r FROM range(99) LIMIT 50", method="simsam")
    assert chosen.weights.sum() == 50


def test_saving(spark, frame):
    session = spark.session
    frame.write.saveAsTable("orders")
    session.sql("CREATE TABLE theirs USING parquet AS SELECT 1 AS one")
    session.sql("CREATE VIEW recent AS SELECT * FROM orders")
    chosen = dbsample.sample(session, "default.recent", method="leader", threshold=0.5)
    chosen.save("picked")
    chosen.save("picked", weight_column="w")
    assert tuple(session.sql("SELECT count(*), sum(w) FROM picked").first()) == (len(chosen), 500)
    with pytest.raises(UsageError, match="never replaced"):
        chosen.save("ORDERS", overwrite=True)
    with pytest.raises(UsageError, match="did not save it"):
        chosen.save("theirs")
    session.sql("TRUNCATE TABLE orders")
    chosen.save("theirs", overwrite=True)
    assert sorted(rows_of(session.table("theirs").toArrow())) == sorted(rows_of(chosen)) != []
    assert {row.tableName for row in session.sql("SHOW TABLES").collect()} == {"orders", "picked", "recent", "theirs"}
    with pytest.raises(UsageError, match="Did you mean 'orders'"):
        dbsample.sample(session, "order", size=1)


def test_writing(spark, frame, tmp_path):
    chosen = dbsample.sample(frame, size=1.0)
    chosen.write(tmp_path / "one.parquet")
    assert rows_of(pyarrow.parquet.read_table(tmp_path / "one.parquet")) == rows_of(chosen)
    chosen.write(url := (tmp_path / "many.parquet").as_uri())
    assert sorted(rows_of(pyarrow.parquet.read_table(tmp_path / "many.parquet"))) == sorted(rows_of(TABLE))
    chosen.write((tmp_path / "many.csv").as_uri(), weight_column="w")
    assert duckdb.sql(f"SELECT sum(w) FROM '{tmp_path}/many.csv/*.csv'").fetchall() == [(500,)]
    with pytest.raises(OutputError, match="already exists"):
        chosen.write(url)
    with pytest.raises(UsageError, match="is the source"):
        chosen.write(chosen.source.files[0])


def test_wrong_calls(spark, frame):
    for source, options, message in [
        (frame, {"where": "nope > 1"}, "nope"),
        (frame, {"table": "t"}, "one table already"),
        (frame.select("x", "x"), {}, "two columns"),
        (frame.groupBy("x"), {}, "Pass a Spark DataFrame"),
        (spark.session, {"query": "CREATE TABLE made USING parquet AS SELECT 1"}, "Cannot read"),
        (spark.session.readStream.format("rate").load(), {}, "streaming"),
    ]:
        with pytest.raises(UsageError, match=message) as refusal:
            dbsample.sample(source, size=3, **options)
        assert len(str(refusal.value)) < 400
    assert not spark.session.catalog.tableExists("made")


@pytest.mark.parametrize("options", [{"method": "simsam"}, {"size": 30}], ids=["simsam", "spread"])
def test_spark_connect(spark, frame, options):
    before = spark.leftovers()
    query = f"SELECT * FROM parquet.`{os.path.dirname(frame.inputFiles()[0])}`"  # noqa: PTH120
    chosen = dbsample.sample(spark.url, query=query, key="id", stratum_size=256, **options)
    assert_alike(chosen, on_duckdb(TABLE, key="id", stratum_size=256, **options))
    assert len(dbsample.sample(chosen.to_spark(), size=1.0)) == len(chosen)
    assert spark.leftovers() == before


def command(*arguments):
    call = [sys.executable, "-m", "dbsample", "sample", *arguments]
    return subprocess.run(call, capture_output=True, text=True, timeout=120, check=False)


def test_the_command_takes_a_connect_url(spark, tmp_path):
    done = command(spark.url, "--query", "SELECT id FROM range(5)", "--size", "5", "--into", "five")
    assert done.returncode == 0, done.stderr
    assert spark.session.table("five").count() == 5
    spark.session.sql("DROP TABLE five")


def test_a_token_appears_in_no_error(spark):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        refused = command(f"sc://127.0.0.1:{deaf.getsockname()[1]}/;token=hunter2", "t", "--size", "5")
    assert (refused.returncode, len(refused.stderr.splitlines())) == (1, 1), refused.stderr
    with pytest.raises(UsageError, match="Spark Connect URL") as malformed:
        dbsample.sample("sc://127.0.0.1/path;token=hunter2", "t", size=5)
    assert "hunter2" not in refused.stderr + str(malformed.value)
