"""Samples that are defined in a database, published there as views, and kept fresh."""

from dbsample.store.api import RefreshError, define, drop, init, refresh, status
from dbsample.store.runs import Run
from dbsample.store.service import serve
from dbsample.store.standing import Status

__all__ = ["RefreshError", "Run", "Status", "define", "drop", "init", "refresh", "serve", "status"]
