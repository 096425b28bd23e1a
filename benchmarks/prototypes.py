"""Sebban's simulation over many seeds, and what stopping trees at the borders of strata does to `mst`."""

import argparse

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier

import dbsample

# The paper gives no deviations. This ratio comes near its 32 subsets and its 73% from all rows.
DEVIATIONS = np.array([2.5, 1.0])


def table(points, labels):
    return pd.DataFrame(points).add_prefix("x").assign(label=labels)


def rings(rng, rows):
    """Two equal classes in the plane, normal about one centre."""
    labels = np.arange(rows) % 2
    return table(rng.normal(size=(rows, 2)) * DEVIATIONS[labels, None], labels)


def blobs(rng, rows):
    """Three classes from the same 40 overlapping Gaussians in ten dimensions on every call."""
    centres = np.random.default_rng(0).normal(scale=1.5, size=(40, 10))
    blob = rng.integers(40, size=rows)
    return table(centres[blob] + rng.normal(size=(rows, 10)), blob % 3)


def score(kept, test):
    model = KNeighborsClassifier(1).fit(kept.drop(columns="label"), kept["label"])
    return {"rows": len(kept), "accuracy": 100 * model.score(test.drop(columns="label"), test["label"])}


def compare(generate, rows, seed, variants):
    rng = np.random.default_rng(seed)
    train, test = generate(rng, rows), generate(rng, rows)
    yield {"variant": "no reduction", **score(train, test)}
    for variant, options in variants.items():
        kept = dbsample.sample(train, target="label", relevance="equal", seed=seed, threads=1, **options)
        yield {"variant": variant, **score(kept.to_pandas(), test)}


def show(generate, rows, seeds, variants):
    results = pd.DataFrame(row for seed in range(seeds) for row in compare(generate, rows, seed, variants))
    summary = results.groupby("variant", sort=False).agg(["mean", "std"]).round(2)
    print(f"\n{generate.__name__}, {rows} rows, {seeds} seeds\n{summary.to_string()}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--border-seeds", type=int, default=3)
    arguments = parser.parse_args()
    show(rings, 100, arguments.seeds, {method: {"method": method, "trials": 100} for method in ("mst", "montecarlo")})
    borders = {"one stratum": {"method": "mst", "stratum_size": 20_000}, "default strata": {"method": "mst"}}
    for generate in (rings, blobs):
        show(generate, 20_000, arguments.border_seeds, borders)


if __name__ == "__main__":
    main()
