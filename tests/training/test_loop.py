import numpy as np
import pytest
import torch
from training_toys import BACKBONE, same_weights, toy

from pseudot.errors import PseudotError
from pseudot.methods.ce import CrossEntropy
from pseudot.methods.registry import method_info
from pseudot.model.network import Network
from pseudot.training import feeding
from pseudot.training.optimiser import create_optimiser, rate_factor
from pseudot.training.settings import Schedule
from pseudot.training.stages import freeze_stages


def test_one_seed_gives_one_result_and_leaves_the_callers_generator():
    problem, state = toy(16), torch.get_rng_state()
    first, again, other = (problem.fit("ce", epochs=1, seed=seed).network for seed in (1, 1, 2))
    assert same_weights(first, again) and not same_weights(first, other)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(("n", "batch_size"), [(17, 16), (5, 2), (2, 64)])
def test_no_batch_holds_a_single_image(n, batch_size):
    problem = toy(n)
    batches = problem.session(Schedule(batch_size=batch_size)).shuffled(np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(n)) and min(map(len, batches)) >= 2
    assert problem.fit("pseudo-t", epochs=1, batch_size=batch_size).history[0]["loss"] > 0


def test_few_or_small_images_get_more_epochs_unless_those_are_given():
    def epochs(size=32, **overrides):
        settings = method_info("agreement").configure({"batch_size": 10, **overrides})
        return toy(40, size=size).session(settings).epochs

    assert (epochs(min_steps=202), epochs(epochs=3)) == (51, 3)
    assert (epochs(128, min_steps=0), epochs(129, min_steps=0)) == (10, 4)


def test_frozen_stages_keep_their_weights_and_statistics():
    trained = toy(16).fit("pseudo-t", epochs=1, frozen=2).network.backbone.state_dict()
    start = Network(BACKBONE, n_tasks=1, n_classes=2, size=32).backbone.state_dict()
    changed = {name.split(".")[0] for name in start if not torch.equal(start[name], trained[name])}
    assert changed == {"layer2", "layer3", "layer4"}


@pytest.mark.parametrize(("backbone", "stem"), [("test_vit", "patch_embed"), ("test_convnext", "stem")])
def test_any_backbone_has_stages(backbone, stem):
    network = Network(backbone, n_tasks=1, n_classes=2, size=32, weights="random")
    freeze_stages(network, 1)
    frozen = {name.split(".")[0] for name, p in network.backbone.named_parameters() if not p.requires_grad}
    assert stem in frozen and not frozen & {"blocks", "stages"}
    with pytest.raises(PseudotError, match="stages"):
        freeze_stages(network, 99)


def test_the_head_has_its_own_rate_and_only_matrices_decay():
    method = toy(4).method("ce")
    groups = create_optimiser(method.modules(), Schedule(lr=1, head_lr=2, weight_decay=0.5)).param_groups
    options = {p: (group["peak"], group["weight_decay"]) for group in groups for p in group["params"]}
    head, backbone = method.network.head, method.network.backbone
    chosen = head.weight, head.bias, backbone.layer1[0].conv1.weight, backbone.bn1.weight
    assert [options[parameter] for parameter in chosen] == [(2, 0.5), (2, 0), (1, 0.5), (1, 0)]


def test_one_cycle_rises_then_falls():
    factors = [rate_factor(Schedule(schedule="one-cycle"), progress) for progress in (0, 0.25, 0.625, 1)]
    assert factors == pytest.approx([0.04, 1, 0.5, 0])


def test_divergence_ends_in_a_message_and_no_checkpoint(tmp_path):
    with pytest.raises(PseudotError, match="diverged in epoch 1"):
        toy(48).fit("ce", lr=1e30, checkpoint=tmp_path / "checkpoint")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory")])
def test_running_out_of_memory_names_the_way_out(monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(CrossEntropy, "loss", fail)
    with pytest.raises(PseudotError, match="batch_size"):
        toy(4).fit("ce")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("share", [0, 0.4])
def test_pixels_reach_the_gpu_resident_or_not(monkeypatch, share):
    monkeypatch.setattr(feeding, "_RESIDENT_SHARE", share)
    pixels, batches = toy(8).pixels, [np.array([5, 0, 3]), np.array([7, 1])]
    feeder = feeding.Feeder(pixels, torch.device("cuda:0"))
    assert (feeder.resident is not None) == bool(share)
    for rows, batch in zip(batches, feeder.stream(batches), strict=True):
        assert batch.is_cuda and np.array_equal(batch.cpu(), pixels[rows])
