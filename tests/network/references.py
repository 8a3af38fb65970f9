"""Independent answers, written from the model's potentials and sharing no logic with the package."""

import math
from collections import defaultdict
from itertools import product

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array
from scipy.stats import chi2


def likelihood_ratio(pvalue):
    return math.exp(chi2.isf(0.001 if math.isnan(pvalue) else max(pvalue, 1e-300), 1) / 2) / math.sqrt(3)


class Reference:
    """A configuration maps ("present" | "reversed" | "represses", edge) to 0 or 1, or to arrays of them."""

    def __init__(self, study, max_length, exempt=(), interior_rule=True):
        edges, changes = study.interactions, study.changes
        self._leaving = defaultdict(list)
        for edge, (source, target) in enumerate(
            zip(edges.source.tolist(), edges.target.tolist(), strict=True)
        ):
            self._leaving[source].append((target, edge, 0))
            if not edges.binds_dna[edge]:
                self._leaving[target].append((source, edge, 1))
        self._binds_dna = edges.binds_dna.tolist()
        rows = zip(
            changes.deleted.tolist(),
            changes.affected.tolist(),
            changes.log_ratio,
            changes.pvalue,
            strict=True,
        )
        self.effects = {(a, b): (np.sign(ratio), p) for a, b, ratio, p in rows if ratio and not p > 0.02}
        checked = set(np.flatnonzero(study.profiled)) - {study.find(gene) for gene in exempt}
        self.paths = defaultdict(list)
        for deleted in sorted({deleted for deleted, _ in self.effects}):
            for genes, steps in self._walks([deleted], [], max_length):
                if (deleted, genes[-1]) in self.effects and not (
                    interior_rule
                    and any(g in checked and (g, genes[-1]) not in self.effects for g in genes[1:-1])
                ):
                    self.paths[deleted, genes[-1]].append(steps)
        self.presence = {}
        for edge in sorted({edge for paths in self.paths.values() for path in paths for edge, _ in path}):
            belief = edges.confidence[edge]
            weights = (
                (1, likelihood_ratio(edges.pvalue[edge])) if math.isnan(belief) else (1 - belief, belief)
            )
            self.presence[edge] = -np.log(weights)
        self.variables = [
            (name, edge)
            for edge in self.presence
            for name in ("present", "reversed", "represses")
            if name != "reversed" or not self._binds_dna[edge]
        ]

    def _walks(self, genes, steps, room):
        for gene, edge, backwards in self._leaving[genes[-1]]:
            if gene not in genes:
                if self._binds_dna[edge]:
                    yield [*genes, gene], [*steps, (edge, backwards)]
                if room > 1:
                    yield from self._walks([*genes, gene], [*steps, (edge, backwards)], room - 1)

    def configuration(self, states):
        """From the package's flat states, last axis three to an edge."""
        offset = {"present": 0, "reversed": 1, "represses": 2}
        return {
            (name, edge): np.asarray(states)[..., 3 * edge + offset[name]].astype(int)
            for name, edge in self.variables
        }

    def carried(self, path, values):
        """The change that a path brings about, or 0 if it is closed."""
        change = -1
        for edge, backwards in path:
            is_open = values["present", edge] * (values.get(("reversed", edge), 0) == backwards)
            change = change * is_open * (1 - 2 * values["represses", edge])
        return change

    def energy(self, values):
        """The energy with every effect and path activity at its best."""
        total = sum(energies[values["present", edge]] for edge, energies in self.presence.items())
        off = -math.log(0.299)
        for pair, paths in self.paths.items():
            observed, pvalue = self.effects[pair]
            changes = np.array([self.carried(path, values) for path in paths])
            options = [np.full(changes.shape[1:], off * len(paths))]
            for effect, weight in ((observed, likelihood_ratio(pvalue)), (-observed, 1e-20)):
                extra = np.where(changes == effect, -math.log(0.7), -math.log(0.001)) - off
                some_on = np.minimum(extra, 0).sum(axis=0) + np.maximum(extra.min(axis=0), 0)
                options.append(off * len(paths) - math.log(weight) + np.minimum(some_on, -math.log(0.001)))
            total = total + np.min(options, axis=0)
        return total

    def enumerate(self):
        """Every configuration, one column per entry of `variables`, and its energy."""
        table = np.arange(2 ** len(self.variables))[:, None] >> np.arange(len(self.variables)) & 1
        return table, self.energy(dict(zip(self.variables, table.T, strict=True)))

    def integer_program(self, time_limit=None, fixed=None):
        """HiGHS's configuration, its score, and its upper bound on the score."""
        column = {variable: number for number, variable in enumerate(self.variables)}
        gain = [self.presence[edge] @ [1, -1] if name == "present" else 0 for name, edge in self.variables]
        lower = [float(value > 0) for value in gain]  # presence never hurts a path
        rows = []  # each (coefficients, limit)
        for pair, paths in self.paths.items():
            observed, pvalue = self.effects[pair]
            explained = len(gain)
            gain += [
                min(math.log(likelihood_ratio(pvalue)), math.log(299)),
                *[math.log(0.7 / 0.299)] * len(paths),
            ]
            rows.append(({explained: 1} | {explained + 1 + number: -1 for number in range(len(paths))}, 0))
            for flag, path in enumerate(paths, start=explained + 1):
                forbidden = [{column["present", edge]: 0} for edge, _ in path]
                forbidden += [{column["reversed", e]: 1 - back} for e, back in path if not self._binds_dna[e]]
                for signs in product((0, 1), repeat=len(path)):
                    if -((-1) ** sum(signs)) != observed:
                        forbidden.append(
                            {column["represses", e]: s for (e, _), s in zip(path, signs, strict=True)}
                        )
                for pattern in forbidden:
                    rows.append(
                        ({flag: 1} | {c: 2 * bit - 1 for c, bit in pattern.items()}, sum(pattern.values()))
                    )
        lower, upper = np.pad(lower, (0, len(gain) - len(lower))), np.ones(len(gain))
        given = np.dot(gain, lower)
        for variable, value in (fixed or {}).items():
            lower[column[variable]] = upper[column[variable]] = value
        row, place, value = np.transpose(
            [(r, c, v) for r, (terms, _) in enumerate(rows) for c, v in terms.items()]
        )
        result = milp(
            -np.array(gain),
            constraints=LinearConstraint(coo_array((value, (row, place))), ub=[limit for _, limit in rows]),
            integrality=np.ones(len(gain)),
            bounds=Bounds(lower, upper),
            options={"mip_rel_gap": 0} | ({"time_limit": time_limit} if time_limit else {}),
        )
        if result.x is None:
            return None, 0.0, math.inf
        values = {variable: round(result.x[number]) for variable, number in column.items()}
        return values, -result.fun - given, -result.mip_dual_bound - given
