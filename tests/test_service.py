"""The commands and the service as processes, the examples in sql/, and crashes."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from cluster import Cluster, binaries
from conftest import missing
from engines import Postgres
from test_store import rows, stocked

from dbsample import store

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "dbsample"]
ADD = "INSERT INTO dbsample.definitions (name, source, options) VALUES "


def command(*arguments):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=200)


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def succeeded(db, count):
    return lambda: db.run("SELECT count(*) FROM dbsample.runs WHERE status = 'succeeded'")[0][0] >= count


@contextmanager
def serving(db, services=1):
    stop = threading.Event()
    settings = {"interval": 0.1, "stop": stop}
    threads = [threading.Thread(target=store.serve, args=(db.source,), kwargs=settings) for _ in range(services)]
    with db.connect():  # DuckDB lets the threads of one process share a file only with one set of settings.
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()


@contextmanager
def service(db):
    arguments = [*COMMAND, "serve", db.source, "--interval", "0.3", "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        (watchdog := threading.Timer(120, process.kill)).start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


@pytest.fixture
def own_cluster():
    if not binaries():
        missing("Postgres binaries, to restart a server")
    with Cluster() as cluster:
        yield cluster


def test_the_examples_work_as_typed(engine):
    def run_file(path):
        if engine.name == "postgres" and shutil.which("psql"):
            subprocess.run(["psql", "-qX", "-v", "ON_ERROR_STOP=1", "-f", path, engine.source], check=True)
        else:
            engine.run(path.read_text())

    run_file(ROOT / re.search(r"- (\S+):/docker-entrypoint-initdb.d", (ROOT / "docker-compose.yml").read_text())[1])
    store.init(engine.source)
    run_file(ROOT / "sql" / "definitions.sql")
    done = command("refresh", engine.source, "--json")
    assert done.returncode == 0, done.stderr
    assert [run["name"] for run in json.loads(done.stdout)] == ["churn_train", "orders_mini", "users_cover"]
    assert len(engine.run("SELECT * FROM churn_train")) == 5000
    assert len(engine.run("SELECT * FROM dbsample.runs")) == 3
    assert engine.run("SELECT round(sum(weight)) FROM orders_mini") == [(200000,)]


def test_exit_codes_and_json(duck):
    def ask(verb, *arguments):
        done = command(verb, duck.source, *arguments, "--json")
        assert "Traceback" not in done.stderr
        return done.returncode, done.stdout and json.loads(done.stdout)

    stocked(duck)
    assert ask("init") == (0, {"version": 1, "migrations": 0})
    assert ask("refresh", "nope") == (2, "")
    assert ask("define", "big", "t", "--size", "1%", "--min-rows", "5000")[1]["options"] == {"size": 0.01}
    code, done = ask("refresh")
    assert (code, [run["status"] for run in done]) == (1, ["failed", "succeeded"])
    code, found = ask("status")
    assert (code, [status["state"] for status in found]) == (1, ["failed", "fresh"])
    assert ask("drop", "big") == (0, {"dropped": "big"})
    with duck.connect():
        assert ask("refresh", "--wait", "0.2") == (1, "")


def test_services_run_what_is_new_changed_or_due_once(engine):
    db = stocked(engine)
    with serving(db, services=3):
        db.run(ADD + "('bad', 'nope', '{}'), ('good', 't', '{\"size\": 5}')")
        until(succeeded(db, 2))
        db.run("UPDATE dbsample.definitions SET options = '{\"size\": 7}', schedule = '0 0 1 1 *' WHERE name = 'good'")
        until(succeeded(db, 3))
        db.run("UPDATE dbsample.runs SET started_at = started_at - INTERVAL '3 years' WHERE name <> 'bad'")
        until(succeeded(db, 4))
        db.run("CREATE VIEW nope AS SELECT * FROM t WHERE id < 9")
        db.run("UPDATE dbsample.runs SET started_at = started_at - INTERVAL '2 minutes' WHERE name = 'bad'")
        until(succeeded(db, 5))
    assert db.run("SELECT name, coalesce(action, status) FROM dbsample.runs ORDER BY name, run") == [
        ("bad", "failed"),
        ("bad", "rebuilt"),
        ("good", "rebuilt"),
        ("good", "rebuilt"),
        ("good", "unchanged"),
        ("s", "rebuilt"),
    ]


def test_the_service_lets_go_of_a_file_and_stops_on_sigterm(duck):
    stocked(duck).run(ADD + "('first', 't', '{\"size\": 5}')")
    with service(duck) as process:
        assert json.loads(process.stdout.readline())["name"] == "first"
        store.define(duck.source, "second", "t", size=5)
        assert json.loads(process.stdout.readline())["name"] == "second"
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0


def test_the_service_outlives_a_restart_and_sigterm_cancels_its_run(own_cluster):
    db = stocked(Postgres(own_cluster.url))
    before = rows(db)
    db.run(ADD + "('first', 't', '{\"size\": 5}')")
    sleeping = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    with service(db) as process:
        assert json.loads(process.stdout.readline())["name"] == "first"
        own_cluster.control("stop")
        assert "Trying again" in process.stderr.readline()
        own_cluster.control("start")
        slow = '{"size": 9, "where": "(SELECT true FROM pg_sleep(100))"}'
        db.run(f"UPDATE dbsample.definitions SET options = '{slow}' WHERE name = 's'")
        until(lambda: db.run(sleeping))
        assert store.status(db.source, "s")[0].state == "running"
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
    until(lambda: not db.run(sleeping))
    assert db.run("SELECT status FROM dbsample.runs WHERE name = 's' ORDER BY run") == [("succeeded",), ("failed",)]
    assert rows(db) == before


@pytest.mark.parametrize("name", ["duckdb", "postgres"])
def test_kills_races_and_a_restart(name):
    if name == "postgres" and not binaries():
        missing("Postgres binaries, to restart a server")
    script = [sys.executable, ROOT / "benchmarks" / "crashes.py", "--engine", name]
    done = subprocess.run([*script, "--kills=3", "--restarts=1", "--rows=3000"], capture_output=True, timeout=400)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_compose_file_is_valid_and_wants_a_password():
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose")
    for password in ("", "chosen"):
        settings = os.environ | {"POSTGRES_PASSWORD": password}
        done = subprocess.run(["docker-compose", "config"], cwd=ROOT, env=settings, capture_output=True)
        assert (done.returncode == 0) == bool(password)
