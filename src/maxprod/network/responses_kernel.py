# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
"""Responses to a deletion in many sampled configurations at once, and their joint entropy."""

import cython
import numpy as np
from cython.cimports.libc.math import log2


def vote(
    transmission: cython.const[cython.schar][:, ::1],
    arcs: cython.const[cython.int][:, ::1],
    starts: cython.const[cython.long][::1],
) -> np.ndarray:
    """Per run of paths and per sample, the change (-1, 0 or 1) that most of the open paths carry.

    `transmission` is (arcs, samples): 1 where an arc activates, -1 where it represses, 0 where it is closed.
    """
    samples: cython.Py_ssize_t = transmission.shape[1]
    responses: cython.schar[:, ::1] = np.empty((starts.shape[0] - 1, samples), np.int8)
    carried_view: cython.schar[::1] = np.empty(samples, np.int8)
    votes_view: cython.int[::1] = np.empty(samples, np.int32)
    carried: cython.p_schar = cython.address(carried_view[0])
    votes: cython.p_int = cython.address(votes_view[0])
    run: cython.Py_ssize_t
    path: cython.Py_ssize_t
    step: cython.Py_ssize_t
    sample: cython.Py_ssize_t
    for run in range(responses.shape[0]):
        votes_view[:] = 0
        for path in range(starts[run], starts[run + 1]):
            carried_view[:] = -1  # a deletion lowers its own gene
            for step in range(arcs.shape[1]):
                if arcs[path, step] >= 0:
                    arc: cython.p_const_schar = cython.address(transmission[arcs[path, step], 0])
                    for sample in range(samples):
                        carried[sample] *= arc[sample]
            for sample in range(samples):
                votes[sample] += carried[sample]
        for sample in range(samples):
            responses[run, sample] = max(-1, min(1, votes[sample]))
    return np.asarray(responses)


@cython.final
@cython.cclass
class _Partition:
    """The samples, grouped by the responses seen so far."""

    group: cython.int[::1]
    renumbered: cython.int[::1]
    sizes: cython.int[::1]
    count: cython.int
    entropy: cython.double

    def __init__(self, samples: int) -> None:
        self.group, self.sizes = np.empty(samples, np.int32), np.empty(samples, np.int32)
        self.renumbered = np.empty(3 * samples, np.int32)
        self.reset()

    @cython.cfunc
    def reset(self) -> cython.void:
        self.group[:] = 0
        self.count, self.entropy = 1, 0

    @cython.cfunc
    def split(self, response: cython.p_const_schar) -> cython.double:
        """Take one more response into account, and return the bits that it adds."""
        sample: cython.int
        group: cython.int
        samples: cython.int = self.group.shape[0]
        self.renumbered[: 3 * self.count] = -1
        self.count = 0
        for sample in range(samples):
            key: cython.int = 3 * self.group[sample] + response[sample] + 1
            if self.renumbered[key] < 0:
                self.renumbered[key], self.sizes[self.count] = self.count, 0
                self.count += 1
            self.group[sample] = self.renumbered[key]
            self.sizes[self.renumbered[key]] += 1
        before: cython.double = self.entropy
        self.entropy = 0
        for group in range(self.count):
            share: cython.double = self.sizes[group] / cython.cast(cython.double, samples)
            self.entropy -= share * log2(share)
        return self.entropy - before


def joint_entropy(responses: cython.const[cython.schar][:, ::1], most_groups: cython.int) -> float:
    """Bits, by the chain rule over the rows.

    A finite sample cannot show more than log2(samples) bits at once. So when the samples fall into more than
    `most_groups` groups, the context shrinks to the latest row, which makes the total an upper estimate.
    """
    row: cython.Py_ssize_t
    total: cython.double = 0
    partition: _Partition = _Partition(responses.shape[1])
    for row in range(responses.shape[0]):
        if partition.count > most_groups:
            partition.reset()
            partition.split(cython.address(responses[row - 1, 0]))
        total += partition.split(cython.address(responses[row, 0]))
    return total
