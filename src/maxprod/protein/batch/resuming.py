"""Telling which jobs an earlier run finished, by the age of files, as `make` does."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

from maxprod import __version__
from maxprod.files import write_atomically
from maxprod.protein.batch.jobs import Job
from maxprod.protein.choices import Choices
from maxprod.protein.settings import Settings

_STAMP = ".maxprod-options"


def stamp_options(folder: Path, jobs: Sequence[Job]) -> float:
    """Record the jobs' options in `folder`. Returns the time before which its files had other options."""
    stamp = folder / _STAMP
    defaults = vars(Settings()) | vars(Choices())
    chosen = (
        {key: value for key, value in job.options.items() if value != defaults.get(key)} for job in jobs
    )
    distinct = {json.dumps(options, sort_keys=True, default=str) for options in chosen}
    content = "\n".join([f"maxprod {__version__}", *sorted(distinct), ""]).encode()
    if not stamp.exists():
        write_atomically(stamp, content)
        return -math.inf
    if stamp.read_bytes() != content:
        write_atomically(stamp, content)
    return stamp.stat().st_mtime


def is_finished(job: Job, since: float) -> bool:
    """Whether all its files were written after `since`, and after its inputs last changed."""
    try:
        written = min(path.stat().st_mtime for path in job.writes)
        return written >= max(since, *(path.stat().st_mtime for path in job.reads))
    except OSError:
        return False
