"""A whole training run, with progress, checkpoints and resumption."""

import hashlib
import io
import pickle
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import torch
from tqdm import tqdm

from maxprod import __version__
from maxprod.errors import InputError
from maxprod.files import write_atomically
from maxprod.protein.learned.backend import Tensor
from maxprod.protein.learned.model import write_model
from maxprod.training.corpus import read_corpus
from maxprod.training.examples import batches
from maxprod.training.trainer import Trainer

CHECKPOINT_VERSION = 1
STEPS_BETWEEN_CHECKPOINTS = 250
SNAPSHOTS_AT = (1 / 3, 2 / 3)  # of the run, at the nearest checkpoints; --effort high averages over them


def train_model(paths: Sequence[Path], output: Path, *, steps: int, seed: int, resume: bool = False) -> None:
    """Train on one thread, so that a seed gives one result, and write the model at every checkpoint."""
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    if resume:
        checkpoint.stat()
    elif checkpoint.exists():
        raise InputError(f"{checkpoint} exists: go on from it with --resume, or delete it to start afresh")
    torch.set_num_threads(1)
    entries = read_corpus(paths)
    trainer = Trainer(entries, seed)
    digest = hashlib.sha256(b"".join(entry.kinds.tobytes() for entry in entries)).hexdigest()
    identity = {"version": CHECKPOINT_VERSION, "seed": seed, "sequences": digest}
    snapshots = _restore(trainer, checkpoint, identity) if resume else []
    snapshot_steps = {
        round(share * steps / STEPS_BETWEEN_CHECKPOINTS) * STEPS_BETWEEN_CHECKPOINTS for share in SNAPSHOTS_AT
    }

    def save() -> None:
        state = io.BytesIO()
        torch.save({"identity": identity, "trainer": trainer.state(), "snapshots": snapshots}, state)
        write_atomically(checkpoint, state.getvalue())
        provenance = {
            "maxprod": __version__,
            "structures": len(entries),
            "steps": trainer.steps_done,
            "seed": seed,
        }
        members = [
            {name: values.numpy() for name, values in member.items()}
            for member in (trainer.weights(), *snapshots)
        ]
        write_model(output, members, {name: str(value) for name, value in provenance.items()})

    remaining = islice(batches(entries, seed), trainer.steps_done, steps)
    progress = tqdm(remaining, "training", steps, unit="step", initial=trainer.steps_done, mininterval=10)
    losses = []
    for batch in progress:
        losses.append(trainer.step(batch, steps))
        recent = losses[-STEPS_BETWEEN_CHECKPOINTS:]
        progress.set_postfix_str(f"loss {sum(recent) / len(recent):.3f}", refresh=False)
        if trainer.steps_done in snapshot_steps:
            snapshots = [trainer.weights(), *snapshots][: len(SNAPSHOTS_AT)]
        if trainer.steps_done % STEPS_BETWEEN_CHECKPOINTS == 0:
            save()
    save()


def _restore(trainer: Trainer, checkpoint: Path, identity: dict[str, object]) -> list[dict[str, Tensor]]:
    try:
        saved = torch.load(checkpoint, weights_only=True)
        differences = [name for name, value in identity.items() if saved["identity"][name] != value]
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, TypeError) as error:
        raise InputError(f"{checkpoint}: not a checkpoint of maxprod train") from error
    if differences:
        raise InputError(f"{checkpoint}: cannot resume, because these differ: {', '.join(differences)}")
    trainer.restore(saved["trainer"])
    return list(saved["snapshots"])
