"""The command as a process: its streams, exit codes and signals."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pyarrow.parquet
import pytest
import sqlalchemy as sa
from tables import mixed, rows_of

import dbsample

COMMAND = [sys.executable, "-m", "dbsample"]


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def run(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120)


def failure(code, *arguments):
    done = run(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("dbsample: ")) == (code, "", 1), done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr


def test_sample(engine, tmp_path):
    engine.load("t", mixed(500), "id")
    options = ("--size", "10%", "--features", "x,z", "--relevance", "x=1,z=2", "--by", "flag", "--allocation", "equal")
    done = run("sample", engine.source, "t", *options, "--into", "s", "-o", tmp_path / "s.parquet", "--json")
    expected = dbsample.sample(engine.source, "t", size=50, relevance={"x": 1, "z": 2}, by="flag", allocation="equal")
    assert (json.loads(done.stdout)["rows_out"], done.stderr) == (50, "")
    assert rows_of(pyarrow.parquet.read_table(tmp_path / "s.parquet")) == rows_of(expected)
    assert engine.run("SELECT count(*) FROM s") == [(50,)]


def test_rows_go_to_standard_output_and_messages_to_standard_error(tmp_path):
    (tmp_path / "in.csv").write_text("code;price\n007;1,5\n008;2,25\n")
    done = run("sample", tmp_path / "in.csv", "--size", 2)
    assert sorted(done.stdout.splitlines()) == ["007,1.5", "008,2.25", "code,price"]
    assert done.stderr.startswith("Sampled 2 of 2 rows")
    assert "\x1b" not in done.stderr


def test_explain(engine):
    engine.load("t", mixed(3000).rename_columns({"word": "\x1b[31m"}), "id")
    shown = run("explain", engine.source, "t", "--target", "label").stdout
    assert all(part in shown for part in ("simsam on 3,000 rows", "ignored: the key", "all rows", "AS working_set"))
    assert "row_number() OVER ()" in shown
    assert "\x1b" not in shown


def test_demo():
    done = run("demo")
    assert (done.returncode, done.stdout.count("Sampled 1,000 of 200,000 rows")) == (0, 3)


def test_help_loads_no_engine():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True)
    assert "sample" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "duckdb", "sqlalchemy"))


def test_progress_shows_on_a_terminal(duck, tmp_path):
    duck.load("t", mixed(500))
    ours, theirs = pty.openpty()
    command = [*COMMAND, "sample", duck.source, "-o", tmp_path / "s.csv"]
    subprocess.run(command, stderr=theirs, check=True, env=os.environ | {"TERM": "xterm"})
    assert b"strata" in os.read(ours, 100_000)


def test_wrong_calls(engine):
    engine.load("orders", mixed(50))
    assert "Did you mean 'orders'?" in failure(2, "sample", engine.source, "order")
    assert "Did you mean 'label'?" in failure(2, "sample", engine.source, "orders", "--target", "lable")
    assert "nope" in failure(2, "sample", engine.source, "orders", "--where", "nope > 1")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": 5, "threshold": 0.5}, "threshold does not apply to the method spread"),
        ({"method": "simsam", "size": 5}, "size does not apply"),
        ({"method": "leader"}, "either a threshold or a size"),
        ({"method": "leader", "threshold": 1.5}, "from 0 to 1"),
        ({"method": "spread"}, "needs a size"),
        ({"method": "mst"}, "needs a target"),
        ({"method": "mst", "target": "x"}, "needs classes"),
        ({"method": "sprad"}, "Did you mean 'spread'"),
        ({"sise": 4}, "Did you mean 'size'"),
        ({"target": "label", "task": "regression"}, "cannot be the target"),
        ({"weight_column": "X"}, "already has a column"),
        ({"delimiter": ";"}, "do not apply"),
        ({"table": "t"}, "table does not apply"),
    ],
)
def test_options_that_do_not_apply(options, cause):
    with pytest.raises(dbsample.UsageError, match=cause):
        dbsample.sample(mixed(50), **options)


def test_a_password_is_never_shown(postgres):
    url = sa.make_url(postgres.source).set(username="nobody", password="s3cret").render_as_string(hide_password=False)
    assert "s3cret" not in (message := failure(1, "sample", url, "t"))
    assert "Cannot connect" in message
    for typo in (url.replace("s3cret", "p@s3cret"), url.replace("postgresql", "postgers"), url.replace("://", ":")):
        assert "s3cret" not in failure(2, "sample", typo, "t")
    assert "s3cret" not in failure(2, "sample", "a.csv", "t", url)


def test_a_locked_corrupt_or_missing_duckdb_file(duck, tmp_path):
    with duck.connect():
        assert "another process holds the file" in failure(1, "sample", duck.source, "t")
    (tmp_path / "bad.duckdb").write_bytes(b"not a database" * 1000)
    assert "not a valid DuckDB database" in failure(1, "sample", tmp_path / "bad.duckdb", "t")
    assert "No file matches" in failure(2, "sample", tmp_path / "none.duckdb", "t")
    assert not (tmp_path / "none.duckdb").exists()


def wait_for(condition):
    for _ in range(1200):
        if found := condition():
            return found
        time.sleep(0.05)
    raise TimeoutError


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL, "connection"])
def test_stopping_ends_the_query_on_the_server(postgres, tmp_path, stop):
    postgres.load("t", mixed(50), "id")
    slow = "pg_sleep(600) IS NOT NULL"
    command = [*COMMAND, "sample", postgres.source, "t", "--where", slow, "-o", tmp_path / "s.csv"]
    sleepers = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    with started(command) as process:
        [(pid,)] = wait_for(lambda: postgres.run(sleepers))
        postgres.run(f"SELECT pg_terminate_backend({pid})") if stop == "connection" else process.send_signal(stop)
        message = process.communicate(timeout=60)[1]
    wait_for(lambda: not postgres.run(sleepers))
    assert process.returncode == {"connection": 1, signal.SIGINT: 130, signal.SIGTERM: 143, signal.SIGKILL: -9}[stop]
    assert ("the connection was lost" in message) == (stop == "connection")
    assert "\n" not in message.strip()
    assert not list(tmp_path.iterdir())


def test_sigterm_stops_duckdb(duck, tmp_path):
    endless = "SELECT sum(hash(n)) AS v FROM range(1000000000000) AS r(n)"
    command, spill = [*COMMAND, "sample", duck.source, "--query", endless], tmp_path / "spill"
    spill.mkdir()
    with started(command, env=os.environ | {"TMPDIR": str(spill)}) as process:
        wait_for(lambda: list(spill.iterdir()))
        time.sleep(1)
        process.terminate()
        assert (process.communicate(timeout=60)[1].strip(), process.returncode) == ("dbsample: Stopped.", 143)
    assert not list(spill.iterdir())
