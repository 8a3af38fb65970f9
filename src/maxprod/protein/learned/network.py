"""The forward pass, written once for packing and for training.

1. A graph network reads the backbone, and proposes a few rotamers for each site.
2. Learned distance tables give their self and pair energies, and belief propagation weighs them.
3. A round of refinement turns and rescores the likely ones, and step 2 is run again. Rounds share their
   weights, so there may be any number.
"""

from collections.abc import Iterator, Sequence

from maxprod.protein.learned.context import Context, Weights
from maxprod.protein.learned.proposal import propose, score_rotamers
from maxprod.protein.learned.refinement import Round
from maxprod.protein.learned.stages import Cut, Proposals, Scene, Stage


class Network:
    """One run of the model."""

    def __init__(self, scene: Scene, weights: Weights) -> None:
        self._scene, self._weights = scene, weights
        self._context = Context(scene.ops, weights, scene.sites)
        self._nodes = scene.ops.take(self._context.nodes, scene.variable_sites)
        self.rotamer_scores = score_rotamers(scene, weights, self._nodes)

    def stages(self, cuts: Sequence[Cut]) -> Iterator[Stage]:
        """The first cut chooses among all rotamers; each later one starts a round of refinement."""
        scene, weights = self._scene, self._weights
        stage = self._weighed(
            propose(scene, weights, self._nodes, self.rotamer_scores, cuts[0]), "coarse_energies"
        )
        yield stage
        for cut in cuts[1:]:
            stage = self._weighed(Round(scene, weights, self._context, stage, cut).run(), "fine_energies")
            yield stage

    def _weighed(self, proposals: Proposals, table: str) -> Stage:
        return Stage(
            proposals, self._scene.weigh(proposals.candidates, proposals.scores, self._weights[table])
        )
