"""What holds for every method."""

import json
import shutil

import numpy as np
import pytest
import torch
from training_toys import CPU, awkward_toy, same_weights, toy, without_signal

from pseudot.labels import MISSING
from pseudot.methods.registry import METHODS
from pseudot.training import loop
from pseudot.training.checkpoint import save_checkpoint


@pytest.mark.parametrize("name", METHODS)
def test_resuming_reaches_the_same_model(name, tmp_path, monkeypatch):
    def save_and_keep(path, state):
        save_checkpoint(path, state)
        shutil.copy(path, tmp_path / f"after {len(state['history'])}")

    monkeypatch.setattr(loop, "_WORK_PER_SAVE", 0)
    monkeypatch.setattr(loop, "save_checkpoint", save_and_keep)
    problem = awkward_toy()
    whole = problem.fit(name, lr=1e-3, checkpoint=tmp_path / "checkpoint")
    for epoch in (2, 1):
        resumed = problem.fit(name, lr=1e-3, checkpoint=tmp_path / f"after {epoch}", resume=True)
        assert same_weights(whole.network, resumed.network)
        assert resumed.history[:epoch] == whole.history[:epoch]
        assert [{**r, "seconds": 0} for r in resumed.history] == [{**r, "seconds": 0} for r in whole.history]
        assert np.array_equal(whole.transitions, resumed.transitions)
        assert np.array_equal(whole.probabilities, resumed.probabilities)
    assert [record["epoch"] for record in json.loads(json.dumps(whole.history, allow_nan=False))] == [1, 2, 3]
    assert not any(module.training for module in whole.network.modules())


@pytest.mark.parametrize("name", METHODS)
def test_unlabelled_images_change_nothing(name):
    problem, changed = awkward_toy(), awkward_toy()
    changed.pixels.array[changed.labels.best[:, 0] == MISSING] = 255
    first, second = (each.fit(name, epochs=2, batch_size=64) for each in (problem, changed))
    assert same_weights(first.network, second.network)


@pytest.mark.parametrize("name", [name for name, info in METHODS.items() if info.multi_label])
def test_a_finding_without_labels_leaves_its_head_alone(name):
    problem = toy(16, given=[np.arange(16) % 2, np.full(16, MISSING)], n_tasks=2)
    head = problem.fit(name, epochs=2, zero_head=True).network.head.weight
    assert head[:2].any() and not head[2:].any()


def test_the_default_learns_the_truth_from_several_noisy_readers():
    first, second = (task.given for task in toy(96, n_tasks=2).labels.tasks)
    problem = toy(96, given=np.stack([first, second], axis=1))
    fitted = problem.fit("pseudo-t+", epochs=4, lr=1e-3)
    assert problem.accuracy(fitted.network) > 0.95
    assert np.array_equal(fitted.probabilities[:, 0].argmax(axis=1), problem.truth)


def test_the_default_learns_what_the_audit_could_not_see():
    problem = without_signal(toy(64, np.eye(2)))
    assert problem.accuracy(problem.fit("pseudo-t+", epochs=4, lr=1e-3).network) > 0.95


def test_parameters_count_every_network():
    one, two = (toy(8).fit(name, epochs=1) for name in ("ce", "jocor"))
    assert two.parameters == 2 * one.parameters == 2 * sum(p.numel() for p in one.network.parameters())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("name", METHODS)
def test_trains_and_resumes_on_cuda(name, tmp_path, full_precision):
    problem = awkward_toy()
    steady = {"backbone": "test_convnext"}  # BatchNorm on so few images makes rounding errors grow.
    options = {"device": torch.device("cuda:0"), "checkpoint": tmp_path / "checkpoint", **steady}
    reference, whole = problem.fit(name, **steady), problem.fit(name, **options)
    resumed = problem.fit(name, resume=True, **options)
    for fitted in (whole, resumed):
        predictions = problem.predict(fitted.network.to(CPU))
        np.testing.assert_allclose(predictions, problem.predict(reference.network), atol=0.02)
