"""Reinartz's table 2, with `guided` beside his six samplers. Sebban's experiment is in prototypes.py."""

import argparse
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import weka

import dbsample

LABELS = {"abalone": "rings", "credit": "A16"}
LEARNERS = ["J48", "1-NN"]
PAPER_METHODS = ["random", "stratified", "systematic", "sorted", "leader", "simsam"]
OPTIONS = {"random": {"replace": True}, "stratified": {"replace": True}, "simsam": {"stratum_size": 100}}

# The paper's sample sizes in percent of the training rows, in the order of LEARNERS and PAPER_METHODS.
SIZES = {
    "abalone": [(19.7, 21.0, 6.3, 20.0, 35.2, 32.3), (37.2, 14.2, 14.3, 4.2, 35.2, 32.3)],
    "balance": [(45.6, 43.2, 33.4, 11.2, 27.0, 19.6), (45.6, 46.6, 33.4, 33.4, 42.4, 45.6)],
    "breast": [(40.7, 34.6, 33.4, 33.4, 44.3, 24.1), (47.0, 33.8, 33.4, 33.4, 37.0, 24.1)],
    "car": [(34.3, 35.6, 33.3, 33.3, 34.3, 32.6), (34.3, 35.6, 33.3, 33.3, 34.3, 32.6)],
    "credit": [(26.8, 48.7, 33.3, 16.7, 47.6, 6.2), (48.6, 7.2, 33.3, 6.0, 47.6, 5.3)],
    "german": [(18.2, 33.8, 33.2, 20.0, 30.1, 13.5), (32.2, 32.0, 33.4, 10.0, 30.1, 14.5)],
    "pima": [(40.2, 41.6, 20.0, 20.0, 40.2, 14.8), (5.5, 22.1, 4.7, 1.1, 40.2, 14.8)],
    "tictactoe": [(31.8, 43.3, 33.4, 33.4, 28.8, 41.6), (42.6, 43.3, 33.4, 33.4, 28.8, 42.2)],
}


def load(folder, name):
    table = pd.read_parquet(folder / f"{name}.parquet").drop(columns="id", errors="ignore").reset_index(drop=True)
    label = table.pop(LABELS.get(name, "class"))
    return table.assign(label=label.astype(str))


def size_of(name, learner, method, rows):
    """`simsam` finds its own size, and methods that the paper lacks get the size that it gives for SimSam."""
    if method == "simsam":
        return None
    column = PAPER_METHODS.index(method if method in PAPER_METHODS else "simsam")
    return round(SIZES[name][LEARNERS.index(learner)][column] * rows / 100)


def split_fits(name, table, seed, methods):
    order = np.random.default_rng(seed).permutation(len(table))
    test, train = np.split(order, [len(table) // 5])
    source = table.iloc[train].assign(position=range(len(train)))

    @cache
    def chosen(method, size):
        options = {"method": method, "size": size, "seed": seed, "threads": 1, **OPTIONS.get(method, {})}
        return dbsample.sample(source, target="label", key="position", **options).to_pandas().index

    for learner in LEARNERS:
        for method in ["all", *methods]:
            rows = train if method == "all" else chosen(method, size_of(name, learner, method, len(train)))
            facts = {"set": name, "split": seed, "learner": learner, "method": method}
            yield facts | {"size": 100 * len(rows) / len(train)}, (name, learner, rows, test)


def measure(tables, splits, methods, jar):
    fits = []
    for seed in range(splits):
        print(f"split {seed + 1} of {splits}", file=sys.stderr)
        fits += [fit for name, table in tables.items() for fit in split_fits(name, table, seed, methods)]
    facts, jobs = zip(*fits, strict=True)
    return pd.DataFrame(facts).assign(error=weka.errors(tables, jobs, jar))


def show(learner, results):
    errors = results.pivot_table("error", ["set", "split"], "method", sort=False)
    rises = errors.sub(errors["all"], axis=0).assign(all=errors["all"])
    table = rises.groupby("set").mean()
    table.loc["mean"] = rises.mean()
    table.loc["standard error"] = rises.groupby("split").mean().sem()
    table.loc["size in %"] = results.groupby("method")["size"].mean()
    print(f"\n{learner}: % wrong from all rows, and each method's rise in points\n{table.round(2).to_string()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"a folder with a Parquet file for each of {', '.join(SIZES)}")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--methods", nargs="+", default=[*PAPER_METHODS, "guided"])
    parser.add_argument("--weka", default="/usr/share/java/weka.jar")
    arguments = parser.parse_args()
    tables = {name: load(arguments.data, name) for name in SIZES}
    results = measure(tables, arguments.splits, arguments.methods, arguments.weka)
    for learner in LEARNERS:
        show(learner, results[results["learner"] == learner])


if __name__ == "__main__":
    main()
