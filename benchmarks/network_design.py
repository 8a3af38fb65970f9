"""Experiments needed to remove ambiguity from planted networks: ranked deletions, hubs, or random ones.

Usage: python benchmarks/network_design.py
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from network.studies import Planted

from maxprod.network import Predictor, explain
from maxprod.network.objective import FREE

NETWORKS, FIRST_DELETIONS = 20, 10
GOALS = 0.5, 0.9


def signs(model):
    """Per edge 1, -1, or 0 if undetermined."""
    state = model.solution.optima.invariant[2::3]
    return np.where(state == FREE, 0, 1 - 2 * state) * np.isin(np.arange(len(state)), model.used_paths.edges)


def ranked(model, left, rng):
    ranking = [model.study.find(found.deleted) for found in Predictor(model).rank()]
    return next((gene for gene in ranking if gene in left), None) or hubs(model, left, rng)


def hubs(model, left, rng):
    return max(left, key=model.study.degree.__getitem__)


def model_hubs(model, left, rng):
    """The gene with the most undetermined edges in the current model: a harder baseline."""
    edges = np.intersect1d(model.used_paths.edges, np.flatnonzero(signs(model) == 0))
    ends = np.append(model.study.interactions.source[edges], model.study.interactions.target[edges])
    return max(left, key=lambda gene: (np.sum(ends == gene), model.study.degree[gene]))


def at_random(model, left, rng):
    return int(rng.choice(left))


def trial(seed, strategies):
    """Per strategy: the experiments needed for each goal, and the share of resolved signs that are true."""
    rng = np.random.default_rng(seed)
    planted = Planted(rng)
    first = rng.choice(planted.regulators, FIRST_DELETIONS, replace=False).tolist()
    start, everything = explain(planted.study(first)), explain(planted.study(range(planted.regulators)))
    wanted = np.intersect1d(
        start.used_paths.edges, np.flatnonzero((signs(start) == 0) & (signs(everything) != 0))
    )
    truth = np.array(list(planted.signs.values()))[wanted]
    for strategy in strategies:
        done, model, resolved = list(first), start, [0.0]
        while resolved[-1] < GOALS[-1]:
            done.append(
                strategy(model, [gene for gene in range(planted.regulators) if gene not in done], rng)
            )
            model = explain(planted.study(done))
            resolved.append(np.mean(signs(model)[wanted] != 0))
        correct = np.mean(signs(model)[wanted] == truth) / resolved[-1]
        yield [*(np.argmax(np.array(resolved) >= goal) for goal in GOALS), correct]


def main():
    strategies = {
        "Ranked": ranked,
        "Hubs": hubs,
        "Hubs of the undetermined edges": model_hubs,
        "Random": at_random,
    }
    results = np.array([list(trial(seed, strategies.values())) for seed in range(NETWORKS)])
    print("| Next deletion | To resolve half | To resolve 90% | Ranked wins, ties, loses | Signs true |")
    print("| --- " * 5 + "|")
    for name, own in zip(strategies, results.swapaxes(0, 1), strict=True):
        mean, error = own.mean(axis=0), own.std(axis=0, ddof=1) / NETWORKS**0.5
        record = ", ".join(str(np.sum(np.sign(own[:, 1] - results[:, 0, 1]) == way)) for way in (1, 0, -1))
        print(
            f"| {name} | {mean[0]:.1f} ± {error[0]:.1f} | {mean[1]:.1f} ± {error[1]:.1f} "
            f"| {record} | {mean[2]:.1%} |"
        )


if __name__ == "__main__":
    main()
