"""How much of a stored sample stays as 1% more rows arrive, 30 times, and how good it then is beside a rebuild.

python benchmarks/renewals.py FILE.parquet TARGET [--seeds 3]
"""

import argparse

import duckdb
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.stats import ks_2samp
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import dbsample

NIGHTS = 30


class Judge:
    """Each measure is a loss on held-out rows, or on the source itself."""

    def __init__(self, source, test, target):
        self.source, self.test, self.target = source, test, target
        self.numbers = source.drop(columns=[target, "id"]).select_dtypes("number")

    def points(self, rows):
        return ((rows[self.numbers.columns] - self.numbers.mean()) / self.numbers.std()).fillna(0).to_numpy()

    def distribution_gap(self, rows):
        return np.mean([ks_2samp(rows[name], column).statistic for name, column in self.numbers.items()])

    def distance_to_sample(self, rows):
        return NearestNeighbors(n_neighbors=1).fit(self.points(rows)).kneighbors(self.points(self.source))[0].mean()

    def boosting_error(self, rows):
        return self._error(LGBMClassifier(n_estimators=60, n_jobs=1, verbose=-1), rows)

    def neighbour_error(self, rows):
        return self._error(KNeighborsClassifier(1), rows)

    def _error(self, model, rows):
        return 1 - model.fit(self.points(rows), rows[self.target]).score(self.points(self.test), self.test[self.target])


METHODS = {
    "spread": ({"size": 1000}, Judge.distribution_gap),
    "guided": ({"size": 1000}, Judge.boosting_error),
    "leader": ({"threshold": 0.9}, Judge.distance_to_sample),
    "simsam": ({}, Judge.neighbour_error),
    "mst": ({}, Judge.neighbour_error),
}


def trial(judge, method, seed):
    options, loss = METHODS[method]
    ends = np.round(len(judge.source) / 1.01 ** np.arange(NIGHTS, -1, -1)).astype(int).tolist()
    with duckdb.connect() as database:
        database.register("arrivals", judge.source)
        database.execute("CREATE TABLE t AS FROM arrivals LIMIT 0")
        dbsample.init(database)
        dbsample.define(database, "s", "t", method=method, target=judge.target, key="id", seed=seed, **options)
        stayed = []
        for start, stop in zip([0, *ends], ends, strict=False):
            database.execute(f"INSERT INTO t FROM arrivals WHERE id >= {start} AND id < {stop}")
            [run] = dbsample.refresh(database)
            stayed += [1 - run.rows_removed / (run.rows_out - run.rows_added + run.rows_removed)] if start else []
        refreshed = database.sql("FROM s").df()
        dbsample.refresh(database, full=True)
        rebuilt = database.sql("FROM s").df()
    return min(stayed), len(refreshed), len(rebuilt), loss(judge, refreshed), loss(judge, rebuilt)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("target")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--method", action="append", choices=METHODS)
    arguments = parser.parse_args()
    rows = pd.read_parquet(arguments.file).sample(frac=1, random_state=0)
    test, source = rows[: len(rows) // 5], rows[len(rows) // 5 :]
    judge = Judge(source.assign(id=np.arange(len(source))), test, arguments.target)
    print("| method | least kept | rows | rebuild's rows | measure | loss | rebuild's loss |\n" + "| --- " * 7 + "|")
    for method in arguments.method or METHODS:
        found = np.array([trial(judge, method, seed) for seed in range(arguments.seeds)])
        _, ours, theirs, loss, rebuilt = found.mean(axis=0)
        measure = METHODS[method][1].__name__.replace("_", " ")
        cells = f"{found[:, 0].min():.1%} | {ours:,.0f} | {theirs:,.0f} | {measure} | {loss:.4f} | {rebuilt:.4f}"
        print(f"| {method} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
