"""Generated tables, and the options that run each method on them."""

import numpy as np
import pyarrow as pa

SIZED = {
    name: {"method": name}
    for name in ("guided", "spread", "leader", "montecarlo", "random", "stratified", "systematic", "sorted")
}
OWN_SIZE = {
    "simsam": {"method": "simsam"},
    "leader-threshold": {"method": "leader", "threshold": 0.8},
    "mst": {"method": "mst"},
    "simsam+mst": {"method": "simsam+mst"},
}


def every_method(size):
    return {name: options | {"size": size} for name, options in SIZED.items()} | OWN_SIZE


def mixed(rows, seed=0, start=0):
    """Numbers with ties and gaps, text that collations disagree on, dates, and a learnable label."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=rows), rng.exponential(size=rows).round(1)
    words = np.array(["a", "B", "_z", "é", "Z", "", "it's", "a\\b", "😀", "A"])[rng.integers(10, size=rows)]
    label = np.where(x + z + rng.normal(0, 0.3, rows) > 1.5, "high", np.where(words == "a", "odd", "low"))
    return pa.table(
        {
            "id": start + np.arange(rows) * 3,
            "x": x,
            "z": pa.array(z, mask=rng.random(rows) < 0.05),
            "count": rng.poisson(2, rows),
            "word": pa.array(words, mask=rng.random(rows) < 0.05),
            "day": pa.array(rng.integers(18000, 18400, rows).astype("datetime64[D]")),
            "flag": rng.random(rows) < 0.3,
            "label": label,
        }
    )


def shuffled(table, seed=1):
    return table.take(np.random.default_rng(seed).permutation(len(table)))


def rows_of(sample):
    """Comparable rows. Through repr, NaN equals NaN and -0.0 differs from 0.0."""
    table = sample if isinstance(sample, pa.Table) else sample.to_arrow()
    return [repr(row) for row in zip(*(column.to_pylist() for column in table.columns), strict=True)]
