"""What an energy makes of a structure: candidate rotamers, and a factor graph over them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maxprod.inference import FactorGraph, Solution, sum_product
from maxprod.inference.ragged import Floats as Doubles
from maxprod.inference.ragged import Ints
from maxprod.protein.candidates import Candidates
from maxprod.protein.sites import Indices, SideChains, Sites


@dataclass(frozen=True, eq=False, repr=False)
class RotamerGraph(ABC):
    """The graph's variables and states are those of `candidates`. Each energy has its own subclass."""

    sites: Sites
    candidates: Candidates
    graph: FactorGraph

    @cached_property
    def marginals(self) -> Doubles:
        """Each candidate's probability."""
        return sum_product(self.graph).marginals

    @abstractmethod
    def decode(self) -> Solution:
        """The energy's own choice of rotamers, for when no solver is named."""

    @abstractmethod
    def finish(self, assignment: Ints) -> SideChains:
        """The side chains of every movable site, given one state for each variable."""

    def disulfides(self, assignment: Ints) -> Indices:
        """The pairs (k, 2) of sites whose sulfurs `finish` bonds."""
        return np.empty((0, 2), np.int32)
