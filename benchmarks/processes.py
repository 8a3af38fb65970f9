"""The CPU time and peak memory of whole processes."""

import json
import subprocess
import sys
from typing import NamedTuple

# A child's peak memory starts from its parent's, so a bare interpreter launches the commands.
_LAUNCHER = """
import json, os, resource, sys
for command in json.load(sys.stdin):
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    if os.waitpid(os.posix_spawnp(command[0], command, os.environ, file_actions=silence), 0)[1]:
        sys.exit(f"failed: {' '.join(command)}")
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""


class Cost(NamedTuple):
    cpu_seconds: float
    peak_mib: float


def run(commands) -> Cost:
    """Run the commands one after another: their summed CPU time, and the largest one's memory."""
    listed = json.dumps([list(map(str, command)) for command in commands])
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER], input=listed, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Cost(*map(float, done.stdout.split()))
