"""The engine's answers against the reference models' known ones. Exits with an error if any is wrong."""

import math
import sys
from collections import Counter

import numpy as np
from reference_models import arguments, print_header, print_row, selected

from maxprod.inference import ALGORITHMS, TooWideError, marginals, read_result, solve, tied_optima

WORK = 3e8  # for each search; enough to prove every side-chain model


def map_checks(model, graph):
    best = float(model.reference["best_energy"])
    for algorithm in ALGORITHMS:
        options = {"memory_limit": 2**24} if algorithm == "junction-tree" else {}
        if algorithm in ("gbp", "mean-field"):
            options = {"max_sweeps": 3}
        try:
            solution = solve(
                graph, algorithm, work_limit=WORK if algorithm == "exact" else WORK / 10, **options
            )
        except TooWideError:
            continue
        yield "energy is the assignment's", solution.energy == graph.energy(solution.assignment)
        yield "bound is not above the best known energy", solution.bound <= best + 1e-6
        if model.reference["proved"] == "yes":
            yield "energy is not below the proved optimum", solution.energy >= best - 1e-4
        if algorithm == "exact" and model.family.startswith("sidechain"):
            yield "side-chain model is proved optimal", solution.optimal and solution.energy <= best + 1e-6


def tie_checks(model, graph):
    if count := model.reference["tied_optima"]:
        optima = tied_optima(graph)
        agrees = optima.count == int(count) if count.isdigit() else math.isclose(optima.count, float(count))
        yield "tied optima are counted", optima.proved and agrees


def marginal_checks(model, graph):
    approximate = marginals(graph, "sum-product")
    yield "sum-product is finite", np.isfinite([*approximate.marginals, approximate.log_z]).all()
    if not (model.beside(".MAR") or model.reference["log10_z"]):
        return
    try:
        exact = marginals(graph, "junction-tree")
    except TooWideError:
        print(f"{model.name}: too wide for 4 GiB", file=sys.stderr)
        return
    if answer := model.beside(".MAR"):
        yield "marginals agree to 1e-5", np.abs(exact.marginals - read_result(answer)).max() <= 1e-5
    if known := model.reference["log10_z"]:
        agrees = math.isclose(exact.log_z / math.log(10), float(known), rel_tol=1e-5, abs_tol=1e-5)
        yield "log Z agrees to its printed digits", agrees


def main():
    passed, tried = Counter(), Counter()
    for model in selected(arguments(__doc__).parse_args()):
        graph = model.graph()
        for checks in (map_checks, tie_checks, marginal_checks):
            for check, holds in checks(model, graph):
                tried[check] += 1
                passed[check] += bool(holds)
                if not holds:
                    print(f"{model.name}: FAILED: {check}", file=sys.stderr)
    print_header("Check", "Holds")
    for check, count in tried.items():
        print_row(check, f"{passed[check]} of {count}")
    sys.exit(passed != tried)


if __name__ == "__main__":
    main()
