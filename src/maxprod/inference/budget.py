"""Limits on time and work, shared by every step of one solve."""

import math
import time


class Budget:
    """Work is counted in table cells visited, so a limit on it gives the same answer on every run."""

    def __init__(self, time_limit: float | None = None, work_limit: float | None = None) -> None:
        self._deadline = math.inf if time_limit is None else time.monotonic() + time_limit
        self.work_left = math.inf if work_limit is None else work_limit

    def spend(self, work: float) -> None:
        self.work_left -= work

    def cancel(self) -> None:
        """Make the solver return what it has. Safe to call from a signal handler or another thread."""
        self._deadline = -math.inf

    @property
    def exhausted(self) -> bool:
        return self.work_left <= 0 or time.monotonic() >= self._deadline
