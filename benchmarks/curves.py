"""Test loss of boosted trees against sample size, for dbsample, stratified random rows and the peers."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from lightgbm import LGBMClassifier
from matplotlib import rc_context
from matplotlib.figure import Figure

import dbsample

LABELS = {"adult": "income", "electricity": "class", "magic": "class"}
SIZES = [250, 500, 1000, 2000, 4000]
MOST_CANDIDATES, MOST_TEST_ROWS = 40_000, 8000
PEERS = {"twinning": peers.twinning, "fpsample": peers.fpsample, "ClusterCentroids": peers.cluster_centroids}
STYLES = {
    "guided": {"color": "#0072b2", "marker": "o", "linewidth": 2.5},
    "spread": {"color": "#56b4e9", "marker": "o"},
    "stratified random": {"color": "black", "marker": "s"},
    "twinning": {"color": "#009e73", "marker": "^", "linestyle": "--"},
    "fpsample": {"color": "#e69f00", "marker": "v", "linestyle": "--"},
    "ClusterCentroids": {"color": "#cc79a7", "marker": "D", "linestyle": "--"},
}


class Split:
    """Every sampler chooses from the same candidates, and none sees the test rows."""

    def __init__(self, path, label):
        rows = pd.read_parquet(path).sample(frac=1, random_state=1)
        held = min(len(rows) // 5, MOST_TEST_ROWS)
        rows = rows[: held + MOST_CANDIDATES].reset_index(drop=True)
        features = rows.drop(columns=label)
        numbers = features.select_dtypes("number")
        features[numbers.columns] = (numbers - numbers[held:].mean()) / numbers[held:].std()
        points, labels = pd.get_dummies(features).fillna(0).to_numpy(float), rows[label].factorize(sort=True)[0]
        self.label, self.candidates = label, rows[held:].reset_index(drop=True)
        self.points, self.labels = np.ascontiguousarray(points[held:]), labels[held:]
        self.test_points, self.test_labels = points[:held], labels[:held]

    def choose(self, sampler, size, seed):
        if sampler in PEERS:
            # twinning takes every r-th row of a walk, so cutting a surplus off its result would drop a whole region.
            offered = len(self.labels) // size * size if sampler == "twinning" else None
            return PEERS[sampler](self.points[:offered], self.labels[:offered], size)
        options = {"method": sampler.removesuffix(" random"), "size": size, "seed": seed, "threads": 1}
        return dbsample.sample(self.candidates, target=self.label, **options).to_pandas().index

    def losses(self, rows):
        model = LGBMClassifier(n_estimators=60, min_child_samples=5, reg_lambda=1, n_jobs=1, verbose=-1)
        chances = model.fit(self.points[rows], self.labels[rows]).predict_proba(self.test_points)
        own = chances[np.arange(len(chances)), self.test_labels]
        return {"error": 100 * np.mean(chances.argmax(1) != self.test_labels), "log loss": -np.log(own).mean()}


def measure(folder, name, seeds):
    split = Split(folder / f"{name}.parquet", LABELS[name])
    yield {"set": name, "sampler": "all", "size": len(split.labels), **split.losses(slice(None))}
    for sampler in STYLES:
        for size in SIZES:
            # The peers run with a fixed start, so more seeds would repeat one result.
            for seed in range(1 if sampler in PEERS else seeds):
                yield {"set": name, "sampler": sampler, "size": size, **split.losses(split.choose(sampler, size, seed))}


def panel(axes, means, loss):
    for sampler, style in STYLES.items():
        axes.plot(means.loc[sampler, loss], label=sampler, markersize=4, **style)
    axes.axhline(means.loc["all", loss].item(), color="grey", linestyle=":", label="all candidates")
    axes.set_xscale("log")
    axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
    axes.minorticks_off()
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def draw(means, path):
    names = means.index.unique("set")
    figure = Figure(figsize=(10, 6), layout="constrained")
    grid = figure.subplots(2, len(names), sharex=True, squeeze=False)
    for name, (top, bottom) in zip(names, grid.T, strict=True):
        panel(top, means.loc[name], "error")
        panel(bottom, means.loc[name], "log loss")
        top.set_title(name)
        bottom.set_xlabel("rows in the sample")
    grid[0, 0].set_ylabel("test error, %")
    grid[1, 0].set_ylabel("test log loss")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    # Text stays text to keep the file small, and nothing random or dated goes in, so that a rerun leaves no diff.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "loss"}):
        figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with a Parquet file for each set")
    parser.add_argument("--sets", nargs="+", choices=LABELS, default=list(LABELS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--output", type=Path, default=Path("docs/loss.svg"))
    arguments = parser.parse_args()
    results = []
    for name in arguments.sets:
        for result in measure(arguments.data, name, arguments.seeds):
            print(*result.values(), sep=",", flush=True)
            results.append(result)
    draw(pd.DataFrame(results).groupby(["set", "sampler", "size"]).mean(), arguments.output)


if __name__ == "__main__":
    main()
