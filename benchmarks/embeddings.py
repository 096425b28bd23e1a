"""Removes planted near-duplicates with `leader`, beside an exact blocked search of all pairs in numpy."""

import argparse
import time

import duckdb
import numpy as np
import pyarrow as pa

import dbsample

BLOCK = 2048
PLANTED_SHARE = 0.1


def unit(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def planted(rows: int, length: int, topics: int, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Vectors, and the original of each. A copy's cosine to it lies evenly between the threshold and 1."""
    rng = np.random.default_rng(0)
    copies = int(rows * PLANTED_SHARE)
    originals = rng.standard_normal((rows - copies, length), np.float32)
    if topics:
        originals += rng.standard_normal((topics, length), np.float32)[rng.integers(topics, size=rows - copies)]
    originals, sources = unit(originals), rng.choice(rows - copies, copies, replace=False)
    aside = rng.standard_normal((copies, length))
    aside = unit(aside - (aside * originals[sources]).sum(axis=1, keepdims=True) * originals[sources])
    cosines = rng.uniform(threshold + 1e-4, 1, (copies, 1))
    near = unit(cosines * originals[sources] + np.sqrt(1 - cosines**2) * aside)
    order = rng.permutation(rows)
    return np.vstack([originals, near])[order], np.append(np.arange(rows - copies), sources)[order]


def all_pairs(vectors: np.ndarray, threshold: float) -> int:
    """How many rows have an earlier neighbour. Each pair is computed once, in single precision."""
    repeats = np.zeros(len(vectors), bool)
    for start in range(0, len(vectors), BLOCK):
        block = vectors[start : start + BLOCK]
        for other in range(0, start + 1, BLOCK):
            cosines = block @ vectors[other : other + BLOCK].T
            repeats[start : start + BLOCK] |= (np.tril(cosines, -1) if other == start else cosines).max(1) >= threshold
    return int(repeats.sum())


def orphans(vectors: np.ndarray, kept: np.ndarray, threshold: float) -> int:
    """How many removed rows have no kept neighbour."""
    removed, leaders = np.delete(vectors, kept, axis=0), vectors[kept].T
    return sum(int(((removed[s : s + 512] @ leaders).max(1) < threshold).sum()) for s in range(0, len(removed), 512))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--length", type=int, default=384)
    parser.add_argument("--topics", type=int, default=0, help="clusters in the data; 0, the hardest case, is none")
    parser.add_argument("--threshold", type=float, default=0.95)
    options = parser.parse_args()
    vectors, originals = planted(options.rows, options.length, options.topics, options.threshold)
    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), options.length)
    connection = duckdb.connect()
    connection.from_arrow(pa.table({"id": np.arange(options.rows), "embedding": column})).create("items")
    asked = {"key": "id", "method": "leader", "threshold": options.threshold}
    dbsample.sample(connection, "items", where="id < 5000", **asked)

    start = time.perf_counter()
    sample = dbsample.sample(connection, "items", **asked)
    kept = sample.to_arrow()["id"].to_numpy()
    seconds, start = time.perf_counter() - start, time.perf_counter()
    repeats = all_pairs(vectors, options.threshold)
    exact = time.perf_counter() - start

    copies, left = options.rows - len(np.unique(originals)), len(kept) - len(np.unique(originals[kept]))
    print(f"leader     {seconds:7.2f} s  {sample.summary()['seconds']}")
    print(f"all pairs  {exact:7.2f} s  {repeats:,} near-duplicates")
    print(f"speed-up   {exact / seconds:7.1f} x  (target: 10 at 200,000 rows)")
    print(f"removed    {1 - left / copies:7.2%}    of {copies:,} planted rows (target: 95%)")
    print(f"orphans    {orphans(vectors, kept, options.threshold):7,}    removed without a kept neighbour (target: 0)")


if __name__ == "__main__":
    main()
