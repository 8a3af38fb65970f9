# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type, attr-defined"
# cython: infer_types=True
"""Copy a graph without its dead states, and without the variables and couplings that this makes idle."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, fabs
from cython.cimports.maxprod.inference.layout_kernel import Layout

_ROUNDING = cython.declare(cython.double, 1e-13)

Axis = cython.struct(size=cython.Py_ssize_t, count=cython.Py_ssize_t, stride=cython.Py_ssize_t)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_additive(table: cython.p_double, axis: Axis, lowest: cython.Py_ssize_t) -> cython.bint:
    """Whether the axis adds the same energies whatever the others do: those seen from cell `lowest`."""
    base = lowest // axis.stride % axis.count
    for state in range(axis.count if table[lowest] < INFINITY else 0):
        move = (state - base) * axis.stride
        step = table[lowest + move] - table[lowest]
        start = base * axis.stride
        while move and start < axis.size:
            for cell in range(start, start + axis.stride):
                expected, found = table[cell] + step, table[cell + move]
                if not (expected == found or fabs(expected - found) <= _ROUNDING):
                    return False
            start += axis.count * axis.stride
    return table[lowest] < INFINITY


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _peel(table: cython.p_double, axis: Axis, own: cython.p_double) -> cython.bint:
    """If the axis is additive, move its energies to `own` and keep only the slice with the lowest cell.

    Measuring from the lowest cell keeps a huge penalty from swamping the small energies beside it.
    """
    lowest: cython.Py_ssize_t = 0
    for cell in range(axis.size):
        if table[cell] < table[lowest]:
            lowest = cell
    if not _is_additive(table, axis, lowest):
        return False
    base = lowest // axis.stride % axis.count
    for state in range(axis.count):
        own[state] += table[lowest + (state - base) * axis.stride] - table[lowest]
    for block in range(axis.size // (axis.count * axis.stride)):
        for cell in range(axis.stride):
            table[block * axis.stride + cell] = table[(block * axis.count + base) * axis.stride + cell]
    return True


def restrict_factors(
    graph: Layout,
    alive: cython.const[cython.uchar][::1],
    counts: cython.const[cython.Py_ssize_t][::1],
    starts: cython.const[cython.Py_ssize_t][::1],
    unary: cython.double[::1],
) -> tuple[Any, Any, Any, Any, float]:
    """The scope starts, scopes, table starts and tables that remain, and a constant.

    `counts` and `starts` place each variable's live states in `unary`, which takes what leaves the tables.
    """
    scope_starts: cython.Py_ssize_t[::1] = np.zeros(graph.factor_count + 1, np.intp)
    table_starts: cython.Py_ssize_t[::1] = np.zeros(graph.factor_count + 1, np.intp)
    scopes: cython.Py_ssize_t[::1] = np.empty(graph.scopes.shape[0], np.intp)
    tables: cython.double[::1] = np.empty(graph.tables.shape[0])
    cells: cython.Py_ssize_t[::1] = np.empty(graph.largest_table, np.intp)
    constant: cython.double = 0
    kept: cython.Py_ssize_t = 0
    with cython.nogil:
        for factor in range(graph.factor_count):
            table, scope = (
                cython.address(tables[table_starts[kept]]),
                cython.address(scopes[scope_starts[kept]]),
            )
            size = graph.live_cells(factor, -1, cython.address(alive[0]), cython.address(cells[0]))
            for cell in range(size):
                table[cell] = graph.tables[cells[cell]]
            arity, stride = 0, size
            for slot in range(graph.scope_starts[factor], graph.scope_starts[factor + 1]):
                variable = graph.scopes[slot]
                if counts[variable] == 1:
                    continue
                stride //= counts[variable]
                own = cython.address(unary[starts[variable]])
                if size > counts[variable] and _peel(table, Axis(size, counts[variable], stride), own):
                    size //= counts[variable]
                else:
                    scope[arity] = variable
                    arity += 1
            if arity == 0:
                constant += table[0]
            elif arity == 1:
                for cell in range(size):
                    unary[starts[scope[0]] + cell] += table[cell]
            else:
                scope_starts[kept + 1] = scope_starts[kept] + arity
                table_starts[kept + 1] = table_starts[kept] + size
                kept += 1
    return (
        scope_starts.base[: kept + 1],
        scopes.base[: scope_starts[kept]],
        table_starts.base[: kept + 1],
        tables.base[: table_starts[kept]].copy(),
        constant,
    )
