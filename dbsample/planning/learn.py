"""From a spec and a table to a plan."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dbsample.arrays import Array
from dbsample.backends.base import Snapshot
from dbsample.plan import Feature, Plan
from dbsample.planning import features, relevance, tree
from dbsample.planning.pilot import PILOT_ROWS, Observed, observe, spelled
from dbsample.spec import Spec
from dbsample.sql.rows import Rows

_CELLS = 128  # A deeper CASE costs the engines more than it saves.
_ROWS_IN_CELL = 2_000_000  # Larger tables get more cells all the same, as a cell is sorted in one piece.
_MOST_CELLS = 4096
_BUCKET_BITS = 6
_LONGEST_RUN = 3  # Of distinct pilot rows.


def _most_cells(total: int) -> int:
    return min(_MOST_CELLS, max(_CELLS, total // _ROWS_IN_CELL))


def pilot_rows(total: int) -> int:
    return PILOT_ROWS * _most_cells(total) // _CELLS


def learn(
    snapshot: Snapshot, rows: Rows, holding: Rows, spec: Spec, total: int, cell_rows: int | None
) -> tuple[Plan, Array]:
    """The plan, and the pilot's values, cell by cell. Cells aim at `cell_rows` rows; without it, no features."""
    usable, ignored = features.candidates(rows, spec)
    if cell_rows is None:
        usable, ignored = [], {}
    target = rows.named([spec.target] if spec.target else [])
    leading = [column for column in [*target, *(rows.key or rows.columns)[:1]] if column.kind in features.ORDERED]
    wanted = list(dict.fromkeys([*usable, *leading]))
    pilot = {seen.column: seen for seen in observe(snapshot, holding, wanted, total, pilot_rows(total))}

    ignored |= features.without_vectors([pilot[column] for column in usable], spec)
    if features.asked_for(spec) is None:
        ignored |= {c.name: "an identifier" for c in usable if features.is_identifier(pilot[c], total)}
    varied = [pilot[column] for column in usable if column.name not in ignored]
    spans = features.spans(snapshot, rows, varied, total, spec.scale)
    ignored |= {seen.column.name: "constant" for seen in varied if seen.column not in spans}
    varied = [seen for seen in varied if seen.column in spans]
    weights = relevance.weights(varied, pilot.get(target[0]) if target else None, spec)

    ranked = sorted(zip(weights, varied, strict=True), key=lambda pair: (-pair[0], pair[1].column.name))
    chosen = tuple(Feature(s.column.name, w, spans[s.column], s.cloud.length if s.cloud else 0) for w, s in ranked)
    varied = [seen for _, seen in ranked]
    binned = [pilot[column] for column in leading] + varied[:1]
    bins = {seen.column.name: tree.bins(seen, _BUCKET_BITS) for seen in binned if not seen.cloud}
    plan = Plan(total, chosen, ignored, 0, (1.0,), (), bins, _sorted_by(varied) if total > PILOT_ROWS else None)
    # A search has no cells. So a refresh that finds a leader gone looks for its followers everywhere.
    return _with_tree(plan, [] if plan.searches(spec.threshold) else varied, cell_rows or total)


def _sorted_by(pilot: Sequence[Observed]) -> int | None:
    """The fewest leading features on which hardly any distinct rows agree."""
    if not pilot or pilot[0].counts.max() <= _LONGEST_RUN:
        return 1
    distinct = np.unique(spelled(pilot), return_index=True)[1]
    runs = np.zeros(len(distinct), np.int64)
    for count, seen in enumerate(pilot[:-1], 1):
        _, runs, lengths = np.unique(runs * len(seen.counts) + seen.ranks[distinct], False, True, True)
        if lengths.max() <= _LONGEST_RUN:
            return count
    return None


def _with_tree(plan: Plan, pilot: Sequence[Observed], cell_rows: int) -> tuple[Plan, Array]:
    if not pilot:
        return plan, np.empty((0, 0))
    seen = len(pilot[0].ranks)
    splitter = tree.Splitter(plan.features, pilot)
    # A cell's size is only estimated from a partial pilot, and one a little too large would be cut in two.
    margin = 1.0 if seen == plan.rows or cell_rows >= plan.rows else 0.8
    root, cells = splitter.tree(margin * cell_rows * seen / plan.rows, _most_cells(plan.rows))
    shares = tuple(len(cell) / seen for cell in cells)
    plan = replace(plan, tree=root, shares=shares, curve=splitter.curve())
    by_name = {column.column.name: column for column in pilot}
    values = np.vstack([by_name[feature.name].numbers() for feature in plan.compared().values()], dtype=float)
    return plan, values.take(np.concatenate(cells), axis=1)
