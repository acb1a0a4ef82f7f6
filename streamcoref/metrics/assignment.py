"""The best one-to-one alignment of entities, for CEAF."""

import numpy as np
from numpy.typing import NDArray

from streamcoref.metrics.overlap import Floats, Integers

_CELLS_AT_ONCE = 2000


def best_alignment(rows: Integers, columns: Integers, similarity: Floats) -> float:
    """The greatest sum of cells of a sparse table that share no row and no column.

    The solver's time is quadratic in the rows that it is given. So the cells that must be in the answer are taken
    first, and it gets the rest a few connected components at a time.
    """
    total = 0.0
    while len(similarity):
        (tops_row, row_rival), (tops_column, column_rival) = _rivals(rows, similarity), _rivals(columns, similarity)
        certain = tops_row & tops_column & (similarity >= row_rival + column_rival)
        total += float(similarity[certain].sum())
        left = ~(np.isin(rows, rows[certain]) | np.isin(columns, columns[certain]))
        rows, columns, similarity = rows[left], columns[left], similarity[left]
        if left.mean() > 0.9:
            break
    return total + sum(_solve(rows[part], columns[part], similarity[part]) for part in _batches(rows, columns))


def _rivals(lines: Integers, similarity: Floats) -> tuple[NDArray[np.bool_], Floats]:
    """Whether each cell is the first best of its line and, if so, the line's second best similarity."""
    order = np.lexsort((-similarity, lines))
    continues = np.diff(lines[order]) == 0
    tops, rival = np.empty(len(lines), bool), np.empty(len(lines))
    tops[order] = np.r_[True, ~continues]
    rival[order] = np.r_[similarity[order][1:] * continues, 0]
    return tops, rival


def _batches(rows: Integers, columns: Integers) -> list[NDArray[np.intp]]:
    if not len(rows):
        return []
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    height = rows.max() + 1
    size = height + columns.max() + 1
    graph = coo_array((np.ones(len(rows)), (rows, columns + height)), shape=(size, size))
    components = connected_components(graph, directed=False)[1][rows]
    order = np.argsort(components, kind="stable")
    ordered = components[order]
    return np.split(order, np.unique(np.searchsorted(ordered, ordered[::_CELLS_AT_ONCE]))[1:])


def _solve(rows: Integers, columns: Integers, similarity: Floats) -> float:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    rows, columns = (np.unique(side, return_inverse=True)[1] for side in (rows, columns))
    height, width = rows.max() + 1, columns.max() + 1
    # The solver matches every row and reads zero as no edge: so each row gets a spare column, and each weight 1 more.
    spare = np.arange(height)
    cells = np.r_[rows, spare].astype(np.int32), np.r_[columns, width + spare].astype(np.int32)
    weights = csr_array((np.r_[similarity + 1, np.ones(height)], cells))
    return float((weights[min_weight_full_bipartite_matching(weights, maximize=True)] - 1).sum())
