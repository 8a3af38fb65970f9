# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
"""The network's steps that NumPy would do slowly, each with any backward pass beside it."""

from typing import Any

import cython
from cython.cimports.libc.math import sqrtf


def pass_messages(
    neighbourhoods: Any,
    edges: cython.const[cython.float][:, ::1],
    ends: cython.const[cython.float][:, ::1],
    sums: cython.float[:, ::1],
) -> None:
    """sums[i] += relu(edges[i, j] + the first half of ends[i] + the second half of ends[j]), over j."""
    starts: cython.const[cython.int][::1] = neighbourhoods.starts
    neighbours: cython.const[cython.int][::1] = neighbourhoods.neighbours
    width: cython.Py_ssize_t = edges.shape[1]
    zero: cython.float = 0
    site: cython.Py_ssize_t
    edge: cython.Py_ssize_t
    k: cython.Py_ssize_t
    with cython.nogil:
        for site in range(sums.shape[0]):
            mine: cython.p_const_float = cython.address(ends[site, 0])
            total: cython.p_float = cython.address(sums[site, 0])
            for edge in range(starts[site], starts[site + 1]):
                theirs: cython.p_const_float = cython.address(ends[neighbours[edge], width])
                row: cython.p_const_float = cython.address(edges[edge, 0])
                for k in range(width):
                    total[k] += max(row[k] + mine[k] + theirs[k], zero)


def pass_messages_backward(
    neighbourhoods: Any,
    edges: cython.const[cython.float][:, ::1],
    ends: cython.const[cython.float][:, ::1],
    sum_gradients: cython.const[cython.float][:, ::1],
    edge_gradients: cython.float[:, ::1],
    end_gradients: cython.float[:, ::1],
) -> None:
    starts: cython.const[cython.int][::1] = neighbourhoods.starts
    neighbours: cython.const[cython.int][::1] = neighbourhoods.neighbours
    width: cython.Py_ssize_t = edges.shape[1]
    site: cython.Py_ssize_t
    edge: cython.Py_ssize_t
    k: cython.Py_ssize_t
    with cython.nogil:
        for site in range(ends.shape[0]):
            mine: cython.p_const_float = cython.address(ends[site, 0])
            incoming: cython.p_const_float = cython.address(sum_gradients[site, 0])
            my_gradient: cython.p_float = cython.address(end_gradients[site, 0])
            for edge in range(starts[site], starts[site + 1]):
                theirs: cython.p_const_float = cython.address(ends[neighbours[edge], width])
                their_gradient: cython.p_float = cython.address(end_gradients[neighbours[edge], width])
                row: cython.p_const_float = cython.address(edges[edge, 0])
                gradient: cython.p_float = cython.address(edge_gradients[edge, 0])
                for k in range(width):
                    passed: cython.float = incoming[k]
                    gradient[k] = passed if row[k] + mine[k] + theirs[k] > 0 else 0
                for k in range(width):
                    my_gradient[k] += gradient[k]
                    their_gradient[k] += gradient[k]


def pool(
    rows: cython.const[cython.float][:, ::1],
    groups: cython.const[cython.int][::1],
    sums: cython.float[:, ::1],
) -> None:
    """sums[groups[i]] += rows[i]."""
    row: cython.Py_ssize_t
    k: cython.Py_ssize_t
    with cython.nogil:
        for row in range(rows.shape[0]):
            source: cython.p_const_float = cython.address(rows[row, 0])
            total: cython.p_float = cython.address(sums[groups[row], 0])
            for k in range(rows.shape[1]):
                total[k] += source[k]


def rectify(
    rows: cython.float[:, ::1],
    shifts: cython.const[cython.float][:, ::1],
    picks: cython.const[cython.int][::1],
) -> None:
    """rows[i] = relu(rows[i] + shifts[picks[i]])."""
    zero: cython.float = 0
    row: cython.Py_ssize_t
    k: cython.Py_ssize_t
    with cython.nogil:
        for row in range(rows.shape[0]):
            values: cython.p_float = cython.address(rows[row, 0])
            shift: cython.p_const_float = cython.address(shifts[picks[row], 0])
            for k in range(rows.shape[1]):
                values[k] = max(values[k] + shift[k], zero)


def normalise(rows: cython.float[:, ::1], floor: cython.float) -> None:
    """Scale each row to a mean square of one."""
    row: cython.Py_ssize_t
    k: cython.Py_ssize_t
    with cython.nogil:
        for row in range(rows.shape[0]):
            values: cython.p_float = cython.address(rows[row, 0])
            squares: cython.float = 0
            for k in range(rows.shape[1]):
                squares += values[k] * values[k]
            scale: cython.float = 1 / sqrtf(squares / rows.shape[1] + floor)
            for k in range(rows.shape[1]):
                values[k] *= scale


def list_best(
    starts: cython.const[cython.int][::1],
    scores: cython.const[cython.float][::1],
    most: cython.int,
    window: cython.float,
    chosen: cython.int[::1],
) -> int:
    """From each run, list up to `most` of the highest scores within `window` of its best; at least one."""
    run: cython.Py_ssize_t
    k: cython.int
    rival: cython.int
    count: cython.Py_ssize_t = 0
    with cython.nogil:
        for run in range(starts.shape[0] - 1):
            best: cython.int = starts[run]
            for k in range(starts[run], starts[run + 1]):
                best = k if scores[k] > scores[best] else best
            for k in range(starts[run], starts[run + 1]):
                better: cython.int = most
                if scores[k] > scores[best] - window:
                    better = 0
                    for rival in range(starts[run], starts[run + 1]):
                        better += (scores[rival] > scores[k]) | (scores[rival] == scores[k]) & (rival < k)
                chosen[count] = k
                count += better < most or k == best
    return count
