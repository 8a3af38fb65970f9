"""Sets of tied optima in factored form: counted, indexed and sampled without ever being listed."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from maxprod.inference.junction_tree import JunctionTree
from maxprod.inference.ragged import Ints

States = dict[int, int]  # variable -> state, both numbered as in the caller's graph


class Family(Protocol):
    """A numbered set of configurations of some variables."""

    @property
    def count(self) -> int: ...

    def fill(self, index: int, states: States) -> None: ...


@dataclass(eq=False)
class Product:
    """Some fixed states, and a free choice from each part."""

    fixed: States = field(default_factory=dict)
    parts: list[Family] = field(default_factory=list)

    @cached_property
    def count(self) -> int:
        return math.prod(part.count for part in self.parts)

    def fill(self, index: int, states: States) -> None:
        states.update(self.fixed)
        for part in self.parts:
            index, digit = divmod(index, part.count)
            part.fill(digit, states)


@dataclass(eq=False)
class Union:
    """Disjoint alternatives."""

    options: Sequence[Family]

    @cached_property
    def count(self) -> int:
        return sum(option.count for option in self.options)

    def fill(self, index: int, states: States) -> None:
        for option in self.options:
            if index < option.count:
                return option.fill(index, states)
            index -= option.count


@dataclass(eq=False)
class Choice:
    """One variable that is free among some states."""

    variable: int
    states: list[int]

    @property
    def count(self) -> int:
        return len(self.states)

    def fill(self, index: int, states: States) -> None:
        states[self.variable] = self.states[index]


class TreeOptima:
    """The optima of a connected graph: each variable ties for best given its separator in a junction tree.

    `variables` and `states` give the caller's numbers for the graph's variables and flat states.
    """

    def __init__(self, tree: JunctionTree, tolerance: float, variables: Ints, states: Ints) -> None:
        shape, counts = tree.shape, tree.graph.state_counts.tolist()
        self._variables, self._states, self._starts = (
            variables.tolist(),
            states.tolist(),
            tree.graph.state_starts,
        )
        self._order, flat, starts = (
            shape.order.tolist(),
            shape.separators.tolist(),
            shape.separator_starts.tolist(),
        )
        self._separators = [flat[starts[step] : starts[step + 1]] for step in range(len(counts))]
        self._children: list[list[int]] = [[] for _ in range(len(counts) + 1)]
        self._tied: list[NDArray[np.bool_]] = []
        self._ways: list[NDArray[Any]] = []  # optima of a step's subtree, for each setting of its separator
        integer = np.int64 if sum(map(math.log2, counts)) < 62 else object
        for step, parent in enumerate(shape.parents.tolist()):
            self._children[parent].append(step)
            axes, joint = [self._order[step], *self._separators[step]], tree.kernel.clique(step)
            tied = ((joint <= joint.min(axis=0) + tolerance) & (joint < np.inf)).reshape(
                [counts[v] for v in axes]
            )
            ways = tied.astype(np.int64).astype(integer)
            for child in self._children[step]:
                ways *= self._ways[child].reshape(
                    [counts[v] if v in self._separators[child] else 1 for v in axes]
                )
            self._tied.append(np.moveaxis(tied, 0, -1))
            self._ways.append(np.asarray(ways.sum(axis=0), integer))
        self.count = int(self._ways[-1].item())

    def fill(self, index: int, states: States) -> None:
        chosen: States = {}
        pending = [(len(self._order) - 1, index)]
        while pending:
            step, index = pending.pop()
            variable, children = self._order[step], self._children[step]
            for state in self._tied[step][tuple(self._context(step, chosen))].nonzero()[0].tolist():
                chosen[variable] = state
                ways = [self._ways[child].item(*self._context(child, chosen)) for child in children]
                if index < math.prod(ways):
                    break
                index -= math.prod(ways)
            for child, count in zip(children, ways, strict=True):
                index, digit = divmod(index, count)
                pending.append((child, digit))
            states[self._variables[variable]] = self._states[self._starts[variable] + chosen[variable]]

    def _context(self, step: int, chosen: States) -> list[int]:
        return [chosen[variable] for variable in self._separators[step]]


@dataclass(frozen=True, eq=False)
class Subnetwork:
    """Variables that vary together among the optima, and independently of all others."""

    variables: Ints
    count: int
    _family: Family = field(repr=False)

    @classmethod
    def of(cls, family: Family) -> Subnetwork:
        states: States = {}
        family.fill(0, states)
        return cls(np.array(sorted(states)), family.count, family)

    def configuration(self, index: int) -> Ints:
        """The states of `variables` in subconfiguration number `index`."""
        if not 0 <= index < self.count:
            raise IndexError("no such subconfiguration")
        states: States = {}
        self._family.fill(int(index), states)
        return np.array([states[variable] for variable in self.variables.tolist()])

    def __iter__(self) -> Iterator[Ints]:
        return map(self.configuration, range(self.count))


@dataclass(frozen=True, eq=False)
class Optima:
    """Every tied optimum over `variables`: the invariant part times one subconfiguration of each subnetwork.

    Attributes
    ----------
    invariant
        The state of each of `variables`, or -1 where it differs between optima.
    assignment
        One optimum, over all the graph's variables.
    proved
        If False, these configurations all tie at `energy`, but there may be more of them, or lower ones.
    """

    variables: Ints
    invariant: Ints
    subnetworks: tuple[Subnetwork, ...]
    assignment: Ints
    energy: float
    lower_bound: float
    proved: bool

    @cached_property
    def count(self) -> int:
        return math.prod(part.count for part in self.subnetworks) if self.energy < math.inf else 0

    @cached_property
    def _columns(self) -> list[Ints]:
        order = self.variables.argsort()
        return [order[self.variables.searchsorted(part.variables, sorter=order)] for part in self.subnetworks]

    def configuration(self, index: int) -> Ints:
        """The states of `variables` in optimum number `index`."""
        if not 0 <= index < self.count:
            raise IndexError("no such optimum")
        states = self.invariant.copy()
        for part, columns in zip(self.subnetworks, self._columns, strict=True):
            index, digit = divmod(index, part.count)
            states[columns] = part.configuration(digit)
        return states

    def __iter__(self) -> Iterator[Ints]:
        return map(self.configuration, range(self.count))

    def sample(self, count: int, *, seed: int = 0) -> Ints:
        """Optima drawn uniformly with replacement, one a row."""
        if not self.count:
            raise IndexError("there is no optimum to sample")
        generator, rows = random.Random(seed), np.tile(self.invariant, (count, 1))
        for part, columns in zip(self.subnetworks if count else (), self._columns, strict=False):
            numbers: dict[int, int] = {}
            draws = [numbers.setdefault(generator.randrange(part.count), len(numbers)) for _ in range(count)]
            rows[:, columns] = np.array([part.configuration(index) for index in numbers])[draws]
        return rows
