"""Tables and histograms from the results of paper.py."""

import numpy as np
from matplotlib.figure import Figure

METHODS = ("max-product", "sum-product", "gbp", "mean-field", "dee", "scwrl")
REFERENCES = {"reduced": "junction-tree", "full": "exact"}
TIE = 1e-6
GAP_EDGES = (-np.inf, TIE, 0.1, 0.3, 1, 3, 10, np.inf)
GAP_LABELS = ("0", "<0.1", "<0.3", "<1", "<3", "<10", "more")


class Runs:
    """Every solver's results on those graphs of one size whose optimum was proved."""

    def __init__(self, proteins, size):
        self.reference = REFERENCES[size]
        graphs = [protein[size]["methods"] for protein in proteins]
        self.graphs = [
            graph for graph in graphs if graph[self.reference] and graph[self.reference]["optimal"]
        ]

    def column(self, method, field):
        """NaN where the solver refused."""
        return np.array([graph[method][field] if graph[method] else np.nan for graph in self.graphs], float)

    def gaps(self, method):
        return (self.column(method, "energy") - self.column(self.reference, "energy")).clip(0)

    def converged(self, method):
        return self.column(method, "converged") == 1

    def reached(self, method):
        return self.gaps(method) < TIE

    def brief(self, method):
        counts = f"{self.reached(method).sum()} / {self.converged(method).sum()}"
        return f"{counts} / {np.nanmean(self.gaps(method)):.3f}"

    def chi1(self, method):
        return (
            100 * np.nansum(self.column(method, "chi1_right")) / np.nansum(self.column(method, "chi1_known"))
        )


def markdown(title, headings, rows):
    lines = (f"| {' | '.join(map(str, cells))} |" for cells in (headings, ["---"] * len(headings), *rows))
    return f"{title}\n\n" + "\n".join(lines)


def graph_table(conditions):
    rows = []
    for name, proteins in conditions.items():
        full, reduced = (
            np.array([protein[size]["triangles"] for protein in proteins]) for size in ("full", "reduced")
        )
        proved = [len(Runs(proteins, size).graphs) for size in REFERENCES]
        share = f"{100 * reduced.sum() / full.sum():.1f}%"
        rows.append([name, f"{np.median(full):.0f}", f"{np.median(reduced):.0f}", share, *proved])
    headings = [
        "",
        "triangles, full",
        "triangles, reduced",
        "share kept",
        "reduced graphs proved",
        "full graphs proved",
    ]
    return markdown(f"Graphs of {len(full)} proteins (median triangles)", headings, rows)


def solver_table(runs, title):
    rows = [
        [
            method,
            runs.reached(method).sum(),
            runs.converged(method).sum(),
            (runs.converged(method) & ~runs.reached(method)).sum(),
            f"{np.nanmean(runs.gaps(method)):.3f}",
            f"{np.nanmax(runs.gaps(method)):.2f}",
            f"{1000 * np.nanmedian(runs.column(method, 'seconds')):.1f}",
            f"{runs.chi1(method):.1f}",
        ]
        for method in (runs.reference, *METHODS)
    ]
    headings = [
        "",
        "at the optimum",
        "converged",
        "converged above it",
        "mean excess",
        "worst excess",
        "median ms",
        "chi1 %",
    ]
    return markdown(title, headings, rows)


def condition_table(conditions, size):
    runs = [Runs(proteins, size) for proteins in conditions.values()]
    rows = [
        [
            method,
            *(one.brief(method) for one in runs),
        ]
        for method in METHODS
    ]
    rows.append(["chi1 % at the optimum", *(f"{one.chi1(one.reference):.1f}" for one in runs)])
    return markdown(f"The {size} graphs: at the optimum / converged / mean excess", ["", *conditions], rows)


def duel_table(runs):
    rows = []
    for method in METHODS[1:]:
        lead = runs.gaps(method) - runs.gaps("max-product")
        lost = lead < -TIE
        rows.append(
            [
                method,
                (lead > TIE).sum(),
                (abs(lead) <= TIE).sum(),
                lost.sum(),
                (lost & runs.converged("max-product")).sum(),
            ]
        )
    headings = ["against", "lower", "equal", "higher", "higher, having converged"]
    return markdown("Max-product's energy on the full graphs", headings, rows)


def tables(conditions):
    """The first condition in detail, then all of them side by side."""
    name, proteins = next(iter(conditions.items()))
    parts = [graph_table(conditions)]
    parts += [solver_table(Runs(proteins, size), f"The {size} graphs, {name}") for size in REFERENCES]
    parts += [duel_table(Runs(proteins, "full")), *(condition_table(conditions, size) for size in REFERENCES)]
    return "\n\n".join(parts)


def histograms(proteins):
    figure = Figure(figsize=(10, 5.2), layout="constrained")
    places = np.arange(len(GAP_LABELS))
    for axes, method in zip(figure.subplots(2, 3, sharey=True).flat, METHODS, strict=True):
        for offset, size in zip((-0.2, 0.2), REFERENCES, strict=True):
            counts, _ = np.histogram(Runs(proteins, size).gaps(method), GAP_EDGES)
            bars = axes.bar(places + offset, counts, 0.4, label=f"{size} graphs")
            axes.bar_label(bars, [count or "" for count in counts], size=5.5)
        axes.set_xticks(places, GAP_LABELS, size=8)
        axes.set_title(method)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False)
    figure.supxlabel("energy above the proved optimum (nats)")
    figure.supylabel("proteins")
    return figure
