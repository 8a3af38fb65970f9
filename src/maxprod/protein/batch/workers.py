"""Running jobs on this machine's cores. Processes, because reading and writing structures holds the GIL."""

import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from multiprocessing import parent_process

from threadpoolctl import threadpool_limits

from maxprod.protein.batch.jobs import Job, Outcome, attempt


def run_on_cores(jobs: Sequence[Job], cores: int) -> Iterator[Outcome]:
    """Outcomes as they come. Cores that get no job of their own help the others."""
    workers, waiting = min(cores, len(jobs)), deque(jobs)
    while waiting:
        lost: list[Job] = []
        yield from _until_a_worker_dies(waiting, workers, cores // workers, lost)
        for job in lost:  # each alone, to find out which of them is to blame
            again: list[Job] = []
            yield from _until_a_worker_dies(deque([job]), 1, cores, again)
            if again:
                yield Outcome(job, "failed", (f"{job.source}: its process died, perhaps for lack of memory",))


def _until_a_worker_dies(
    waiting: deque[Job], workers: int, threads: int, lost: list[Job]
) -> Iterator[Outcome]:
    """Take jobs from `waiting`. Those under way when the pool breaks are added to `lost`."""
    running: dict[Future[Outcome], Job] = {}
    with ProcessPoolExecutor(workers, initializer=_start_worker) as pool:
        try:
            while waiting or running:
                while waiting and len(running) < 2 * workers:
                    future = pool.submit(attempt, waiting[0], threads)
                    running[future] = waiting.popleft()
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield replace(future.result(), job=running[future])  # the caller's, not its copy
                    del running[future]
        except BrokenProcessPool:
            lost.extend(running.values())


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threadpool_limits(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait forever after `kill -9`."""
    if parent := parent_process():
        parent.join()
        os._exit(1)
