"""The tables that are timed, as DuckDB queries over `range(rows)`. Each has a column label."""

import zlib
from dataclasses import dataclass


def hashed(value, *salt):
    """DuckDB's hash of several values is little more than their XOR, so the salt goes in between two hashes."""
    return f"hash((hash({value}) >> 1) + {zlib.crc32(repr(salt).encode())})"


def uniform(value, *salt):
    return f"((({hashed(value, *salt)} >> 11) + 0.5::DOUBLE) / {2**53})"


def cluster(row="n"):
    return f"({hashed(row, 'cluster')} % 40)"


def gaussians(count, row="n"):
    """Columns of a mixture of 40 Gaussians."""
    noise = "sqrt(-2 * ln({})) * cos(2 * pi() * {})"
    return ", ".join(
        f"10 * {uniform(cluster(row), j)} + {noise.format(uniform(row, j, 1), uniform(row, j, 2))} AS x{j}"
        for j in range(count)
    )


def label(row="n", classes=3):
    """The cluster decides the class, but for one row in twenty."""
    decided = f"{cluster(row)} + 40 * ({hashed(row, 'part')} % {-(-classes // 40)})"
    return f"(if({uniform(row, 'noisy')} < 0.05, {hashed(row, 'noise')}, {decided}) % {classes})::INTEGER AS label"


@dataclass(frozen=True)
class Shape:
    columns: str
    features: int = 10
    classes: int = 3
    key: str | None = "id"
    view: str | None = None  # Sampled in place of the table.


SYMBOLS = ", ".join(
    f"'v' || ({hashed(cluster(), j)} % 97 + {hashed('n', j)} % 3) % {4 + 3 * j} AS s{j}" for j in range(10)
)
SKEWED = ", ".join(
    f"if({uniform('n', j, 3)} < 0.3, NULL, floor(1 / {uniform('n', j)} ** 2)) AS x{j}" for j in range(10)
)
COPIED = "n // 10"

SHAPES = {
    "reference": Shape(f"n AS id, {gaussians(10)}, {label()}"),
    "200 columns": Shape(f"n AS id, {gaussians(200)}, {label()}", features=200),
    "only symbols": Shape(f"n AS id, {SYMBOLS}, {label()}"),
    "1M strings": Shape(f"n AS id, {gaussians(9)}, 'name ' || hash(n) % 1000000 AS name, {label()}"),
    "UUID key": Shape(f"md5(n::TEXT)::UUID AS id, {gaussians(10)}, {label()}"),
    "no key": Shape(f"{gaussians(10)}, {label()}", key=None),
    "90% duplicates": Shape(f"{gaussians(10, COPIED)}, {label(COPIED)}", key=None),
    "skew and NULLs": Shape(f"n AS id, {SKEWED}, {label()}"),
    "1,000 classes": Shape(f"n AS id, {gaussians(10)}, {label(classes=1000)}", classes=1000),
    "wide text": Shape(f"n AS id, {gaussians(10)}, repeat(md5(n::TEXT), 10) AS note, {label()}"),
    "costly view": Shape(
        f"n AS id, {gaussians(10)}, {label()}",
        view="SELECT t.*, x0 - mean AS centred FROM t "
        "JOIN (SELECT label, avg(x0) AS mean FROM t GROUP BY 1) m USING (label)",
    ),
}


def select(shape, start, stop):
    return f"SELECT {shape.columns} FROM range({start}, {stop}) AS r(n)"
