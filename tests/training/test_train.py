import json
import shutil

import pytest

import maxprod
from maxprod.protein.geometry import IDEAL_GEOMETRY_FILE
from maxprod.protein.learned.model import load_model


@pytest.fixture
def corpus(examples, tmp_path):
    (tmp_path / "corpus").mkdir()
    for name in ("1ubi.pdb", "4zhl.cif.gz"):
        shutil.copy(examples / name, tmp_path / "corpus")
    (tmp_path / "corpus" / "notes.txt").write_text("not a structure")
    return tmp_path / "corpus"


@pytest.fixture
def run(monkeypatch):
    pytest.importorskip("torch")
    from maxprod.training import examples, run, trainer

    monkeypatch.setattr(examples, "BATCH_RESIDUES", 50)
    monkeypatch.setattr(trainer, "WARM_UP_STEPS", 2)
    monkeypatch.setattr(run, "STEPS_BETWEEN_CHECKPOINTS", 2)
    return run


def test_an_interrupted_run_resumes_to_the_same_model(cli, corpus, run, monkeypatch, tmp_path):
    cli("train corpus -o whole --steps 4 --seed 3")
    step = run.Trainer.step

    def interrupted(trainer, *arguments):
        if trainer.steps_done == 3:
            raise KeyboardInterrupt
        return step(trainer, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(run.Trainer, "step", interrupted)
        cli("train corpus -o parts --steps 4 --seed 3", status=1)
    assert "--resume" in cli("train corpus -o parts --steps 4 --seed 3", status=1).stderr
    assert "differ: seed" in cli("train corpus -o parts --steps 4 --resume", status=1).stderr
    cli("train corpus -o parts --steps 4 --seed 3 --resume")
    whole, parts = (load_model(tmp_path / name, with_snapshots=True) for name in ("whole", "parts"))
    assert len(whole) == 2
    assert all((a[name] == b[name]).all() for a, b in zip(whole, parts, strict=True) for name in a)


def test_a_short_run_learns_its_own_corpus(cli, corpus, run, tmp_path):
    accuracies = []
    for steps in (1, 16):
        cli(f"train corpus -o {steps}.model --steps {steps}")
        cli(f"pack corpus/1ubi.pdb -o {steps}.pdb --model {steps}.model")
        accuracies.append(maxprod.evaluate(corpus / "1ubi.pdb", tmp_path / f"{steps}.pdb").pooled.chi1)
    assert accuracies[1] > accuracies[0] + 8


def test_geometry_from_two_structures_is_close_to_the_shipped(cli, corpus, tmp_path):
    cli("train corpus -o geometry.json --part geometry")
    derived, shipped = (
        json.loads(path.read_text())["residues"] for path in (tmp_path / "geometry.json", IDEAL_GEOMETRY_FILE)
    )
    for name, atoms in shipped.items():
        for atom, (length, angle, _) in atoms.items():
            assert derived[name][atom][0] == pytest.approx(length, abs=0.04)
            assert derived[name][atom][1] == pytest.approx(angle, abs=5)


def test_a_derived_library_packs(cli, corpus, tmp_path):
    cli("train corpus -o library.npz --part library")
    cli("pack corpus/1ubi.pdb -o packed.pdb --energy scwrl --library library.npz")
    assert maxprod.evaluate(corpus / "1ubi.pdb", tmp_path / "packed.pdb").pooled.chi1 > 65


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train nowhere -o model", "nowhere"),
        ("train corpus -o corpus/1ubi.pdb", "also an input"),
        ("train corpus -o nowhere/model", "folder that exists"),
    ],
)
def test_bad_paths_are_refused_before_any_work(cli, corpus, line, cause):
    assert cause in cli(line, status=1).stderr
