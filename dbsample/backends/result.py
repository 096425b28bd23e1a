"""The rows of a sample, held as their source gave them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from dbsample.arrays import Array, to_arrow
from dbsample.backends import output
from dbsample.columns import Column
from dbsample.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd


class Result(ABC):
    columns: Sequence[Column]

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def weights(self) -> Array: ...

    @abstractmethod
    def total_weight(self) -> float: ...

    @abstractmethod
    def scale_weights(self, factor: float) -> None: ...

    @abstractmethod
    def arrow(self) -> pa.Table: ...

    def weighted(self, weight_column: str | None) -> pa.Table:
        return self.arrow().append_column(weight_column, to_arrow(self.weights())) if weight_column else self.arrow()

    def pandas(self) -> "pd.DataFrame":
        import pandas as pd

        table = self.arrow()
        # numpy has no missing integer or boolean.
        exact = {
            name: column.to_pandas(types_mapper=_exact_dtype)
            for name, column in zip(table.column_names, table.columns, strict=True)
            if column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type))
        }
        rest = table.drop_columns(list(exact)).to_pandas()
        return pd.DataFrame({name: exact[name] if name in exact else rest[name] for name in table.column_names})

    def spark(self, weight_column: str | None) -> Any:
        raise UsageError("Only a sample of a Spark source is a Spark frame. Use spark.createDataFrame(s.to_arrow()).")

    def write(self, path: str | Path, weight_column: str | None, keep: Sequence[Path]) -> None:
        output.write(self.weighted(weight_column), Path(path), keep)


def _exact_dtype(arrow: pa.DataType) -> Any:
    import pandas as pd

    name = "boolean" if pa.types.is_boolean(arrow) else str(arrow).replace("uint", "UInt").replace("int", "Int")
    return pd.api.types.pandas_dtype(name)


class LocalResult(Result):
    """Rows in this process. `stored` is the form in which their engine takes them back unchanged."""

    def __init__(self, columns: Sequence[Column], stored: pa.Table, weights: Array) -> None:
        self.columns, self.stored, self._weights = columns, stored, weights

    def __len__(self) -> int:
        return len(self._weights)

    def weights(self) -> Array:
        return self._weights.copy()

    def total_weight(self) -> float:
        return float(self._weights.sum())

    def scale_weights(self, factor: float) -> None:
        self._weights = self._weights * factor

    def arrow(self) -> pa.Table:
        return self.stored.rename_columns([column.name for column in self.columns])
