"""Kills racing refreshes at random moments, and restarts Postgres under them, while a reader checks the samples.

python benchmarks/crashes.py [--engine duckdb] [--kills 50] [--restarts 3] [--rows 50000] [--seed 0]
"""

import argparse
import itertools
import json
import multiprocessing
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb
import psycopg

from dbsample import DbsampleError, store

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cluster import Cluster
from engines import DuckDB, Postgres
from tables import mixed

# One is drawn to a size and one is extended in place: they are written in different ways.
SAMPLES = {"drawn": {"size": 0.2}, "covering": {"method": "leader", "threshold": 0.9}}
CHECK = """SELECT count(*), count(DISTINCT id), min(load), max(load),
                  (SELECT rows_out FROM dbsample.runs WHERE name = '{0}' AND status = 'succeeded'
                   ORDER BY run DESC LIMIT 1)
           FROM {0}"""


def look(engine, name):
    """What a reader sees, and the load that it is from."""
    [(rows, distinct, oldest, newest, recorded)] = engine.run(CHECK.format(name))
    faults = {"empty": not rows, "doubled": distinct < rows, "mixed": oldest != newest or rows != recorded}
    return next((fault for fault, found in faults.items() if found), "whole"), newest


def read_on(engine, seen, stop):
    for name in itertools.cycle(SAMPLES):
        if stop.wait(0.03):
            return
        try:
            seen[look(engine, name)[0]] += 1
        except duckdb.Error as error:
            seen["kept out" if "Could not set lock" in str(error) else repr(error)] += 1
        except psycopg.Error as error:
            down = isinstance(error, psycopg.OperationalError) and (error.sqlstate or "57P").startswith("57P")
            seen["kept out" if down else repr(error)] += 1


@contextmanager
def reader(engine, seen):
    thread = threading.Thread(target=read_on, args=(engine, seen, stop := threading.Event()))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def refresh_on(source, name, started):
    started.set()
    with suppress(DbsampleError):  # The server has gone.
        for turn in itertools.count():
            store.refresh(source, name, full=turn % 2 == 1)


def load(engine, number):
    """Every row is marked with the load, some go, and now and then a column comes or goes."""
    engine.run(f"UPDATE t SET load = {number}; DELETE FROM t WHERE id % 997 = {number}")
    if number % 3 == 0:
        engine.run("ALTER TABLE t " + ("ADD COLUMN extra INTEGER" if number % 2 else "DROP COLUMN extra"))


def race(engine, name, pause, disaster):
    """Two refreshes of one sample, until the disaster."""
    processes = multiprocessing.get_context("forkserver")
    started = processes.Event()
    racers = [processes.Process(target=refresh_on, args=(engine.source, name, started), daemon=True) for _ in "ab"]
    for racer in racers:
        racer.start()
    started.wait(60)
    time.sleep(pause)
    disaster()
    for racer in racers:
        racer.kill()
        racer.join()


def restart(engine, cluster):
    deadline = time.monotonic() + 60
    while not engine.run("SELECT 1 FROM dbsample.runs WHERE status = 'running'") and time.monotonic() < deadline:
        time.sleep(0.005)
    cluster.control("restart", mode="immediate")


def torture(engine, cluster, settings):
    engine.load("t", mixed(settings.rows))
    engine.run("ALTER TABLE t ADD COLUMN load INTEGER DEFAULT 0")
    store.init(engine.source)
    for name, options in SAMPLES.items():
        store.define(engine.source, name, "t", key="id", exclude="load", **options)
    store.refresh(engine.source)
    seconds = {run.name: run.seconds for run in store.refresh(engine.source, full=True)}
    disasters = [lambda: None] * settings.kills + [lambda: restart(engine, cluster)] * settings.restarts * bool(cluster)
    rng, seen, recovered = random.Random(settings.seed), Counter(), 0
    for number, disaster in enumerate(disasters, 1):
        name = rng.choice(list(SAMPLES))
        load(engine, number)
        with reader(engine, seen):
            race(engine, name, rng.uniform(0, 0.3 + 4 * seconds[name]), disaster)
        seen[look(engine, name)[0]] += 1
        store.refresh(engine.source, name)
        recovered += look(engine, name) == ("whole", number)
    runs = Counter(dict(engine.run("SELECT coalesce(error, status), count(*) FROM dbsample.runs GROUP BY 1")))
    interrupted = runs.pop(store.runs.INTERRUPTED, 0)
    sound = recovered == len(disasters) and seen.keys() <= {"whole", "kept out"} and runs.keys() == {"succeeded"}
    counts = {"disasters": len(disasters), "recovered": recovered, "interrupted runs": interrupted}
    return {"engine": engine.name, "sound": sound, **counts, "other runs": runs, "reads": seen}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=["duckdb", "postgres"], action="append")
    for option, default in {"kills": 50, "restarts": 3, "rows": 50_000, "seed": 0}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    settings = parser.parse_args()
    multiprocessing.set_forkserver_preload(["dbsample.store", "dbsample.backends.postgres.keeping", "pandas"])
    sound = True
    for name in settings.engine or ["duckdb", "postgres"]:
        with ExitStack() as stack:
            cluster = stack.enter_context(Cluster()) if name == "postgres" else None
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            outcome = torture(Postgres(cluster.url) if cluster else DuckDB(folder), cluster, settings)
        print(json.dumps(outcome), flush=True)
        sound &= outcome["sound"]
    sys.exit(not sound)


if __name__ == "__main__":
    main()
