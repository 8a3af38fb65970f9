"""One structure file to pack, the files that it makes, and what came of it."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from maxprod.errors import InputError
from maxprod.protein.api import pack
from maxprod.protein.structure.formats import format_of

FILE_OPTIONS = ("frame", "library", "model")


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    """Pack `source` into `output` with `options`, the keywords of `maxprod.pack`.

    `report`, `page` and `graph` are further files to write, and `format` overrides the output's extension.
    `design` names the sequence in `options`, and `sequence_file` is where it came from.
    """

    source: Path
    output: Path
    options: Mapping[str, Any] = field(default_factory=dict)
    report: Path | None = None
    page: Path | None = None
    graph: Path | None = None
    format: str | None = None
    design: str = ""
    sequence_file: Path | None = None

    @property
    def reads(self) -> list[Path]:
        named = (self.options.get(name) for name in FILE_OPTIONS)
        return [Path(path) for path in (self.source, self.sequence_file, *named) if path]

    @property
    def writes(self) -> list[Path]:
        return [path for path in (self.output, self.report, self.page, self.graph) if path]


@dataclass(frozen=True, eq=False)
class Outcome:
    """What came of a job.

    Attributes
    ----------
    status
        "packed", "failed", or "resumed" when an earlier run had finished it.
    messages
        The warnings, or the one line that says why it failed.
    counts
        How many residues of the first model were "packed", "kept" and "skipped".
    energy
        Of the first packing's rotamers.
    """

    job: Job
    status: str
    messages: tuple[str, ...] = ()
    counts: Mapping[str, int] = field(default_factory=dict)
    energy: float | None = None
    seconds: float | None = None


def usable_cores() -> int:
    """Those that a job scheduler or `taskset` has left to this process."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pack_one(job: Job, threads: int | None) -> Outcome:
    """Run a job that is no part of a batch. Bad data raises `InputError`."""
    refuse_overwrites([job])
    for path in job.writes:
        if path.is_dir():
            raise InputError(f"{path}: this is a folder; name a file")
        if not path.parent.is_dir():
            raise InputError(f"{path}: there is no folder {path.parent}")
    return _run(job, threads or usable_cores())


def _run(job: Job, threads: int) -> Outcome:
    start = time.perf_counter()
    format = job.format or format_of(job.output)
    packed = pack(job.source, threads=threads, **job.options)
    notes = packed.write(job.output, format)
    if job.report:
        packed.write_report(job.report)
    if job.graph:
        from maxprod.inference import write_model

        write_model(packed.packing.graph, job.graph)
    if job.page:
        from maxprod.protein.page import write_page

        write_page(packed, job.page, title=job.source.name)
    messages = (*packed.warnings, *notes)
    return Outcome(job, "packed", messages, packed.counts, packed.energy, time.perf_counter() - start)


def attempt(job: Job, threads: int) -> Outcome:
    """Run a job of a batch. A failure is an outcome, so that the rest goes on."""
    try:
        return _run(job, threads)
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.filename or job.source}: {error.strerror or error}"
    except Exception as error:
        cause = f"{job.source}: {error!r}"
    return Outcome(job, "failed", (cause,))


def refuse_overwrites(jobs: Sequence[Job], also_written: Sequence[Path] = ()) -> None:
    """Raise `InputError` if a file to be written is an input, under any name, or would be written twice."""
    inputs = {_identity(path) for path in {path for job in jobs for path in job.reads}}
    planned = [(path, str(job.source)) for job in jobs for path in job.writes]
    writers: dict[object, str] = {}
    for path, writer in planned + [(path, "the summary") for path in also_written]:
        identity = _identity(path)
        if identity in inputs:
            raise InputError(f"{path}: this is an input, and would be overwritten; choose another output")
        if identity in writers:
            raise InputError(f"{path}: would be written twice, for {writers[identity]} and for {writer}")
        writers[identity] = writer


def _identity(path: Path) -> object:
    """Equal for all the names of one file: links, `..`, and letter case where the disk ignores it."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
