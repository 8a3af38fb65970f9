"""Sparse Gaussian elimination modulo 2: what a set of explaining paths implies about the signs."""

from collections import defaultdict
from collections.abc import Iterable

ONE = -1  # stands for the constant 1 in a sum


def eliminate(equations: Iterable[set[int]]) -> dict[int, set[int]]:
    """Solve consistent equations, each a set of variables (and perhaps ONE) that sums to zero.

    Returns each dependent variable as a sum of free ones (and perhaps ONE).
    """
    solved: dict[int, set[int]] = {}
    users: defaultdict[int, set[int]] = defaultdict(set)
    for equation in equations:
        total = set(equation)
        for variable in equation:
            if variable in solved:
                total ^= solved[variable] | {variable}
        if not total:
            continue
        pivot = min(total - {ONE}, key=lambda variable: (len(users[variable]), variable))
        rewritten = users.pop(pivot) | {pivot}
        solved[pivot] = {pivot}
        for variable in rewritten:
            solved[variable] ^= total
        for variable in total - {pivot, ONE}:
            users[variable] ^= rewritten
    return solved
