"""DuckDB databases, and the files and frames that are read through DuckDB."""
