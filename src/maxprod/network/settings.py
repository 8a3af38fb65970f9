"""What counts as evidence, which paths are candidates, and how hard to search."""

from dataclasses import dataclass

from maxprod.errors import InputError

LONGEST_PATH = 10  # the search keeps three flags per edge of a path in one 32-bit word


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The model's constants and the search's budget.

    Attributes
    ----------
    max_length
        Most edges on a candidate path.
    interior_rule
        Whether a profiled gene inside a path must itself change the affected gene.
    exempt
        Genes that the interior rule leaves alone, such as those that back each other up.
    effect_pvalue, min_log_ratio
        A change is an effect at this p-value or below, and this absolute log ratio or above.
    missing_pvalue
        Stands in where a table gives none.
    path_explaining, path_off, path_failing, no_path_on
        Potentials of a path that is on and explains its effect, is off, or is on and fails to explain;
        and of an effect whose paths are all off.
    max_paths
        More candidate paths than this are refused.
    effort
        Multiplies the work of the local search and of the attempt at a proof.
    shuffles
        Runs on effects with shuffled directions, as a baseline.
    seed
        Seeds the search, the shuffles and the sampling of configurations.
    """

    max_length: int = 3
    interior_rule: bool = True
    exempt: tuple[str, ...] = ()
    effect_pvalue: float = 0.02
    min_log_ratio: float = 0.0
    missing_pvalue: float = 0.001
    path_explaining: float = 0.7
    path_off: float = 0.299
    path_failing: float = 0.001
    no_path_on: float = 0.001
    max_paths: int = 500_000
    effort: float = 1.0
    shuffles: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        rules = {
            f"max_length must be from 1 to {LONGEST_PATH}": 1 <= self.max_length <= LONGEST_PATH,
            "effect_pvalue must be above 0 and at most 1": 0 < self.effect_pvalue <= 1,
            "missing_pvalue must be above 0 and at most 1": 0 < self.missing_pvalue <= 1,
            "min_log_ratio must not be negative": self.min_log_ratio >= 0,
            "potentials must keep the order 0 < path_failing < path_off < path_explaining": (
                0 < self.path_failing < self.path_off < self.path_explaining
            ),
            "no_path_on must be between 0 and 1": 0 < self.no_path_on < 1,
            "max_paths and shuffles must be at least 1": min(self.max_paths, self.shuffles) >= 1,
            "effort must be above 0 and at most 1000": 0 < self.effort <= 1000,
            "seed must not be negative": self.seed >= 0,
            "exempt must be a tuple of gene names": not isinstance(self.exempt, str),
        }
        for rule, holds in rules.items():
            if not holds:
                raise InputError(rule)


DEFAULTS = Settings()
