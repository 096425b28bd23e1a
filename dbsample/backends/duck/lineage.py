"""The files that a query reads. DuckDB's plans do not name them, so its text and that of its views is searched."""

import glob
import re
from pathlib import Path

from dbsample.backends.duck.connection import Connection

_WORD = re.compile(r"""'((?:[^']|'')*)'|"((?:[^"]|"")*)"|(\w+)""")
_FILES = re.compile(r".*(\.(parquet|csv|tsv|gz)|[^*]/\*)", re.IGNORECASE)


def files_read(connection: Connection, query: str) -> tuple[Path, ...]:
    views = connection.execute("SELECT view_name, sql FROM duckdb_views() WHERE NOT internal").fetchall()
    words, texts = set[str](), [query]
    while texts:
        found = {
            text.replace("''", "'") or name.replace('""', '"') or bare
            for text, name, bare in _WORD.findall(texts.pop())
        }
        fresh = {word.casefold() for word in found - words}
        words |= found
        texts += [sql for name, sql in views if name.casefold() in fresh]
    patterns = (str(Path(word).expanduser()) for word in words if _FILES.fullmatch(word))
    return tuple(Path(name).absolute() for pattern in patterns for name in glob.glob(pattern, recursive=True))  # noqa: PTH207
