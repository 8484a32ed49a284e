"""Each method's loss, against numbers worked out without its code."""

from math import exp, log

import numpy as np
import pytest
import torch
from scipy.stats import entropy
from training_toys import ONE_SIDED, toy, without_signal

from pseudot.labels import MISSING
from pseudot.methods import mentornet, rmic
from pseudot.methods.selection import small_losses

GIVEN = np.array([0, 1, 1, 0])
P = np.array([[0.9, 0.1], [0.2, 0.8], [0.7, 0.3], [0.6, 0.4]])
PEER = np.array([[0.3, 0.7], [0.1, 0.9], [0.2, 0.8], [0.4, 0.6]])
LOSSES, PEER_LOSSES = -np.log([0.9, 0.8, 0.3, 0.6]), -np.log([0.3, 0.9, 0.8, 0.4])
THIRD_CONFIRMED = np.array([MISSING, MISSING, 1, MISSING])


class FixedBatch:
    """All images, for which the shipped network predicts `own` and any other predicts `other`."""

    def __init__(self, method, own, other=PEER, *, epoch=1, progress=0.0):
        self.index, self.epoch, self.progress = torch.arange(len(own)), epoch, progress
        self.rng = np.random.default_rng(0)
        self.predictions = lambda network: own if network is method.network else other

    def logits(self, network):
        p = torch.tensor(self.predictions(network), dtype=torch.float32)
        return p.log().view(len(p), -1, 2)


def loss(method, own=P, other=PEER, **when):
    return method.loss(FixedBatch(method, own, other, **when)).item()


def close(value):
    return pytest.approx(value, rel=1e-5, abs=1e-6)


def make(name, reviewed=None, **options):
    return toy(4, given=GIVEN, reviewed=reviewed).method(name, **options)


def test_ce_takes_reviews_and_skips_unknown_cells():
    assert loss(make("ce", np.array([1, MISSING, MISSING, MISSING]))) == close(
        -np.log([0.1, 0.8, 0.3, 0.6]).mean()
    )
    method = toy(4, given=[GIVEN, np.array([MISSING, 0, MISSING, MISSING])], n_tasks=2).method("ce")
    assert loss(method, np.stack([P, PEER], axis=1)) == close((LOSSES.sum() - log(0.1)) / 5)


def test_forward():
    noisy = [
        0.9 * 0.95 + 0.1 * 0.35,
        0.2 * 0.05 + 0.8 * 0.65,
        0.7 * 0.05 + 0.3 * 0.65,
        0.6 * 0.95 + 0.4 * 0.35,
    ]
    assert loss(make("forward", transitions=ONE_SIDED[None])) == close(-np.log(noisy).mean())
    noisy[2] = 0.3
    assert loss(make("forward", THIRD_CONFIRMED, transitions=ONE_SIDED[None])) == close(-np.log(noisy).mean())


def test_each_finding_has_its_own_transition():
    method = toy(4, given=[GIVEN, GIVEN], n_tasks=2).method("forward", np.stack([ONE_SIDED, np.eye(2)]))
    corrected = -np.log((P @ ONE_SIDED)[range(4), GIVEN])
    assert loss(method, np.stack([P, PEER], axis=1)) == close((corrected.mean() + PEER_LOSSES.mean()) / 2)


@pytest.mark.parametrize("name", ["forward", "backward", "pseudo-t"])
def test_a_correction_starts_as_cross_entropy(name):
    assert loss(make(name)) == close(LOSSES.mean())


def test_backward_is_the_clean_loss_in_expectation():
    # Twenty images of true class 1, labelled exactly as row 1 of T says.
    method = toy(20, given=np.repeat([0, 1], [7, 13])).method("backward", ONE_SIDED[None])
    assert loss(method, np.tile([0.2, 0.8], (20, 1))) == close(-log(0.8))


def test_pseudo_t_switches():
    methods = [make("pseudo-t", **options) for options in ({}, {"correction": False}, {"clean_only": True})]
    for method in methods:
        method.transitions = torch.tensor(ONE_SIDED[None], dtype=torch.float32)
        method.clean[2] = False
    corrected = -np.log((P @ ONE_SIDED)[range(4), GIVEN])
    assert [loss(m) for m in methods] == close([corrected.mean(), LOSSES.mean(), corrected[[0, 1, 3]].mean()])


def plus_loss(method, epoch=1):
    """With a network whose features are the logarithms of P."""
    method.network.classify = lambda features: features.view(4, 1, 2)
    batch = FixedBatch(method, P, epoch=epoch)
    batch.features = lambda network: batch.logits(network)[:, 0]
    return method.loss(batch).item()


def test_pseudo_t_plus_starts_from_the_posterior_of_the_audit():
    problem = toy(4, given=GIVEN, reviewed=THIRD_CONFIRMED, probabilities=PEER)
    posterior = PEER * ONE_SIDED.T[GIVEN]
    posterior[2] = [0, 1]
    posterior /= posterior.sum(axis=1, keepdims=True)
    assert plus_loss(problem.method("pseudo-t+")) == close(-(posterior * np.log(P)).sum(axis=1).mean())


def test_pseudo_t_plus_then_joins_the_probe_and_the_running_prediction():
    method = toy(4, given=GIVEN, probabilities=PEER).method("pseudo-t+", momentum=0.75, probe_share=0.4)
    running = 0.75 * PEER + 0.25 * P
    posterior = PEER**0.4 * running**0.6 * ONE_SIDED.T[GIVEN]
    posterior /= posterior.sum(axis=1, keepdims=True)
    assert plus_loss(method, epoch=2) == close(-(posterior * np.log(P)).sum(axis=1).mean())
    np.testing.assert_allclose(method.final_probabilities()[:, 0], running, rtol=1e-5)


def test_pseudo_t_plus_doubts_the_unreviewed_labels_when_the_audit_has_no_signal():
    method = without_signal(toy(4, given=GIVEN, reviewed=THIRD_CONFIRMED)).method("pseudo-t+")
    targets = np.array([[0.7, 0.3], [0.3, 0.7], [0, 1], [0.7, 0.3]])
    assert plus_loss(method) == close(-(targets * np.log(P)).sum(axis=1).mean())


def test_doubt_leaves_a_rare_class_its_share():
    method = without_signal(toy(50, given=(np.arange(50) == 0).astype(int))).method("pseudo-t+")
    targets = (method.log_probe + method.log_likelihood).softmax(2)[:, 0, 1]
    assert targets[0].item() == close(0.4 + 0.6 * 0.02)
    assert targets.mean().item() == close(0.02)


def test_pseudo_t_plus_adds_the_error_in_imitating_the_embedder():
    problem, components = toy(4, given=GIVEN), np.array([[3.0, 4], [-5, 0], [0, 5], [4, -3]])
    method = problem.method("pseudo-t+", components=components, imitation=3)
    method.imitator = torch.nn.Identity()
    error = ((0.1 * np.log(P) - components / 5) ** 2).sum(axis=1).mean()
    assert plus_loss(method) == close(plus_loss(problem.method("pseudo-t+")) + 3 * error)


def test_sce():
    assert loss(make("sce")) == close(0.1 * LOSSES.mean() + 4 * np.mean([0.1, 0.2, 0.7, 0.4]))
    assert loss(make("sce", THIRD_CONFIRMED)) == close(
        0.1 * LOSSES.mean() + 4 * np.mean([0.1, 0.2, -log(0.3), 0.4])
    )


def test_elr_updates_its_targets_before_using_them():
    method = make("elr", THIRD_CONFIRMED)
    for p, losses, target in ((P, LOSSES, 0.3 * P), (PEER, PEER_LOSSES, 0.21 * P + 0.3 * PEER)):
        pull = np.log(1 - (target * p).sum(axis=1)) * [1, 1, 0, 1]
        assert loss(method, p) == close(losses.mean() + 3 * pull.mean())


@pytest.mark.parametrize(
    ("rate", "trusted", "kept"), [(0.3, [], range(7)), (0.99, [], [0]), (0.5, [0, 9], [0, 1, 2, 3, 4, 9])]
)
def test_small_losses(rate, trusted, kept):
    chosen = small_losses(torch.arange(10.0), rate, torch.tensor(np.isin(np.arange(10), trusted)))
    assert chosen.nonzero().flatten().tolist() == list(kept)


def test_co_teaching_swaps_its_selections_as_the_rate_rises():
    method = make("co-teaching", noise_rate=0.5, ramp=3)
    assert loss(method, epoch=1) == close(LOSSES.mean() + PEER_LOSSES.mean())
    assert loss(method, epoch=2) == close(LOSSES[[1, 2, 3]].mean() + PEER_LOSSES[[0, 1, 3]].mean())
    assert loss(method, epoch=9) == close(LOSSES[[1, 2]].mean() + PEER_LOSSES[[0, 1]].mean())
    assert method.after_epoch(9) == {"clean_share": 0.5}


def test_the_noise_rate_comes_from_the_audit():
    assert make("co-teaching").noise_rate == close(0.2)
    assert without_signal(toy(4)).method("jocor").noise_rate == 0


def test_peers_differ_even_with_a_zeroed_head():
    method = make("co-teaching", zero_head=True)
    assert not method.network.head.weight.any() and method.peer.head.weight.all()


JOINT = 0.4 * (LOSSES + PEER_LOSSES) + 0.6 * (entropy(P, PEER, axis=1) + entropy(PEER, P, axis=1))


def test_jocor():
    assert loss(make("jocor", noise_rate=0.5, ramp=1, contrast=0.6)) == close(np.sort(JOINT)[:2].mean())


def test_jocor_nib():
    method = make("jocor-nib", noise_rate=0, contrast=0.6)
    assert loss(method) == close(0.6 * JOINT.mean())
    means = [np.array([p[[0, 3]].mean(axis=0), p[[1, 2]].mean(axis=0)]) for p in (P, PEER)]
    inter_class = entropy(means[0][GIVEN], PEER, axis=1) + entropy(means[1][GIVEN], P, axis=1)
    assert loss(method, PEER, P) == close(0.6 * JOINT.mean() + 0.4 * inter_class.mean())
    np.testing.assert_allclose(method.soft_labels[0], 0.9 * means[0] + 0.1 * means[1], rtol=1e-5)


def test_agreement_is_a_cascade():
    # The probe agrees with labels 0, 1 and 3, and the first network with 1 and 2.
    problem = toy(4, given=GIVEN, probabilities=P)
    assert loss(problem.method("agreement")) == close(PEER_LOSSES[[0, 1, 3]].mean() + LOSSES[[1, 2]].mean())
    assert loss(problem.method("agreement", cascade=False)) == close(LOSSES[[0, 1, 3]].mean())
    assert loss(without_signal(problem).method("agreement", cascade=False)) == close(LOSSES.mean())


def test_mentornet_follows_the_predefined_curriculum():
    method = make("mentornet", dropout=False, quantile=0.5)
    median = np.median(LOSSES)
    assert loss(method, progress=0.18) == close(LOSSES.mean())
    assert loss(method, progress=0.5) == close(LOSSES[0.75 * median >= LOSSES].sum() / 4)
    assert loss(method, progress=0.9) == close(np.mean(LOSSES * np.clip(1 - (LOSSES - 0.875 * median), 0, 1)))


def test_mentornet_drops_half_at_first_but_never_a_review():
    p = np.tile([exp(-1), 1 - exp(-1)], (400, 1))
    given = np.zeros(400, int)
    assert loss(toy(400, given=given, size=8).method("mentornet"), p) == pytest.approx(0.5, abs=0.07)
    assert loss(toy(400, given=given, reviewed=given, size=8).method("mentornet"), p) == close(1)


def test_the_mentor_learns_from_reviews_which_losses_mean_a_wrong_label():
    truth = np.arange(80) % 2
    given = np.where(np.arange(80) % 5 == 0, 1 - truth, truth)
    reviewed = np.where(np.arange(80) < 40, truth, MISSING)
    method = toy(80, given=given, reviewed=reviewed).method("mentornet", epochs=5, dropout=False)
    p = 0.1 + 0.8 * np.eye(2)[truth]
    loss(method, p)
    method.after_epoch(1)
    assert loss(method, p, progress=0.2) == pytest.approx(-log(0.9) * 72 / 80, abs=0.01)
    assert np.array_equal(method.chosen[40:], (given == truth)[40:])
    assert mentornet.dropped_share(96, learned=True) == 0.9


def test_rmic_global_loss():
    student = torch.tensor([[2.0, 0], [0, 1], [3, 0]])
    teacher = torch.tensor([[1.0, 0], [5, 0], [0, 1]])
    near = np.array([exp(2), 1]) / (exp(2) + 1)
    expected = [entropy(near, near[::-1]), entropy(near, [0.5, 0.5]), entropy([0.5, 0.5], near)]
    np.testing.assert_allclose(rmic.global_loss(student, teacher, 0.5), expected, rtol=1e-5)


def test_rmic_local_loss():
    losses = rmic.local_loss(torch.tensor([[2.0, 0], [1, 0]]), torch.eye(2), 0.5)
    np.testing.assert_allclose(losses, [log(1 + exp(-2)), log(1 + exp(2))], rtol=1e-5)


def test_rmic_sums_its_four_losses():
    method = make("rmic", epochs=10, warmup=4)
    method.chosen[2] = method.chosen_for_peer[0] = False
    rng = torch.Generator().manual_seed(0)
    features = {
        net: torch.randn(4, net.head.in_features, generator=rng) for pair in method.pairs() for net in pair
    }
    batch = FixedBatch(method, P, progress=0.1)
    batch.view, batch.features = lambda: None, lambda network, view=None: features[network]
    expected = 0
    for (student, teacher), project, noisy in zip(method.pairs(), method.projections, (2, 0), strict=True):
        own, target = features[student], features[teacher]
        p, q = (net.head(features[net]).softmax(1).detach().numpy() for net in (student, teacher))
        local = rmic.local_loss(project(own), project(target), 0.5)[noisy].item()
        unlabelled = np.mean((p - q) ** 2) + rmic.global_loss(own, target, 0.5).mean().item() + local
        expected += np.delete(-np.log(p[range(4), GIVEN]), noisy).mean() + unlabelled / 4
    assert method.loss(batch).item() == close(expected)


def test_rmic_teachers_average_weights_and_statistics():
    method = make("rmic", momentum=0.6)
    for value in (1.0, 3.0, 7.0):
        method.student.head.bias.data.fill_(value)
        method.student.backbone.bn1.running_var.fill_(value)
        method.after_step()
    expected = 0.6 * (1 + 3) / 2 + 0.4 * 7
    assert method.network.head.bias[0].item() == close(expected)
    assert method.network.backbone.bn1.running_var[0].item() == close(expected)
