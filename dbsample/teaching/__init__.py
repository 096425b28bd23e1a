"""The core of `guided`: which rows of a pool make the best training set."""

from dbsample.teaching.pool import Pool
from dbsample.teaching.rounds import choose

__all__ = ["Pool", "choose"]
