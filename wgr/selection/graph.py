"""Links between samples or between variants: which are connected, and which can stay."""

from typing import NamedTuple

import numpy as np

from wgr.genotypes.concordance import link, root_of
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.jit import kernel


class Pairs(NamedTuple):
    """Each linked pair once, as rows of a cohort, with the strength of the link."""

    first: Integers
    second: Integers
    values: Floats

    @classmethod
    def join(cls, parts: "list[Pairs]") -> "Pairs":
        empty = cls(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))
        return cls(*(np.concatenate(column) for column in zip(empty, *parts, strict=True)))


def connect(size: int, first: Integers, second: Integers) -> Integers:
    """Number the connected sets from 0, in order of their first member."""
    roots = _roots(size, first.astype(np.int64), second.astype(np.int64))
    return (np.cumsum(roots == np.arange(size)) - 1)[roots]


def claim(size: int, pairs: Pairs, order: Integers) -> Integers:
    """Let each item of `order` that is still free claim itself and its free neighbours.

    Returns each item's owner, or -1. The items that own themselves have no link between them.
    """
    first, second = pairs.first.astype(np.int32), pairs.second.astype(np.int32)
    degrees = np.bincount(first, minlength=size) + np.bincount(second, minlength=size)
    starts = np.concatenate([[0], degrees.cumsum()])
    return _claim(starts, first, second, order.astype(np.int64))


@kernel
def _roots(size: int, first: Integers, second: Integers) -> Integers:
    parents = np.arange(size)
    for i in range(first.size):
        link(parents, first[i], second[i])
    for i in range(size):
        parents[i] = root_of(parents, i)
    return parents


@kernel
def _claim(starts: Integers, first: Integers, second: Integers, order: Integers) -> Integers:
    neighbours, ends = np.empty(starts[-1], np.int32), starts.copy()
    for i in range(first.size):
        for own, other in ((first[i], second[i]), (second[i], first[i])):
            neighbours[ends[own]] = other
            ends[own] += 1
    owners = np.full(starts.size - 1, -1)
    for item in order:
        if owners[item] < 0:
            owners[item] = item
            for other in neighbours[starts[item] : starts[item + 1]]:
                if owners[other] < 0:
                    owners[other] = item
    return owners
