"""A whole batch: check it, skip what is done, run the rest and keep its summary."""

import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from maxprod.files import remove_drafts
from maxprod.protein.batch.jobs import Job, Outcome, refuse_overwrites, usable_cores
from maxprod.protein.batch.planning import Plan, Targets
from maxprod.protein.batch.resuming import is_finished, stamp_options
from maxprod.protein.batch.summary import append_row, names_of, read_rows, row_of, write_rows
from maxprod.protein.batch.workers import run_here


def pack_files(
    inputs: str | Path | Iterable[str | Path],
    folder: str | Path,
    *,
    resume: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> list[Outcome]:
    """Pack structure files, and those in folders, into `folder` under their own names, with a summary table.

    A file that fails does not stop the rest: look at each outcome's `status`.

    Parameters
    ----------
    resume
        Skip the files that an earlier run with the same options finished.
    threads
        How many cores to use. None is all of them.
    scheduler
        The address of a Dask scheduler whose workers see the same files, to run there instead.
    options
        The keywords of `maxprod.pack`.
    """
    paths = [Path(inputs)] if isinstance(inputs, str | Path) else [Path(path) for path in inputs]
    jobs = Plan(paths, Targets(Path(folder)), options).batch()
    outcomes = run_batch(jobs, summary=None, resume=resume, threads=threads, scheduler=scheduler)
    by_output = {outcome.job.output: outcome for outcome in outcomes}
    return [by_output[job.output] for job in jobs]


def run_batch(
    jobs: Sequence[Job], *, summary: Path | None, resume: bool, threads: int | None, scheduler: str | None
) -> Iterator[Outcome]:
    """Each job's outcome, as they come. The outputs lie in one folder, as does the summary by default."""
    if not jobs:
        return
    start, summary = time.time(), summary or jobs[0].output.with_name("summary.tsv")
    refuse_overwrites(jobs, [summary])
    folders = {path.parent for path in (*jobs[0].writes, summary)}
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    since = stamp_options(jobs[0].output.parent, jobs)
    earlier = read_rows(summary) if resume else {}
    rows, waiting, resumed = {}, [], []
    for job in jobs:
        outcome, names = Outcome(job, "resumed"), names_of(job)
        row = earlier.get(names["output"]) or row_of(outcome)
        if (
            resume
            and row["status"] != "failed"
            and row["input"] == names["input"]
            and is_finished(job, since)
        ):
            rows[job.output] = row
            resumed.append(outcome)
        else:
            waiting.append(job)
    write_rows(summary, rows.values())
    yield from resumed
    for outcome in _run(waiting, threads, scheduler):
        rows[outcome.job.output] = row = row_of(outcome)
        append_row(summary, row)
        yield outcome
    write_rows(summary, (rows[job.output] for job in jobs))
    for folder in folders:
        remove_drafts(folder, older_than=start)


def _run(jobs: Sequence[Job], threads: int | None, scheduler: str | None) -> Iterator[Outcome]:
    jobs = sorted(jobs, key=_size, reverse=True)  # so that no core is left alone with a large file at the end
    if scheduler is None:
        return run_here(jobs, threads or usable_cores())
    from maxprod.protein.batch.cluster import run_on_dask

    return run_on_dask(jobs, scheduler)


def _size(job: Job) -> int:
    return job.source.stat().st_size if job.source.exists() else 0
