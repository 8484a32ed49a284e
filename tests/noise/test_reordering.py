from dataclasses import replace

import numpy as np
import pytest
from blobs import LOPSIDED, noisy
from scipy.special import softmax
from sklearn.metrics import average_precision_score
from training_toys import task_audit

from pseudot.labels import MISSING, Evidence
from pseudot.noise.reordering import reordered

TRUTH = np.arange(900) % 3
GIVEN = noisy(TRUTH)


def opinion(evidence, skill, seed, transition=LOPSIDED):
    scores = skill * np.eye(3)[TRUTH] + np.random.default_rng(seed).normal(size=(len(TRUTH), 3))
    return task_audit(evidence, softmax(skill * scores, axis=1), transition)


def opinions(evidence, seed=0):
    """A weak probe, and a better network that believes in far too few mistakes."""
    trusting = 0.9 * np.eye(3) + 0.1 * LOPSIDED
    return opinion(evidence, 1.5, seed), opinion(evidence, 2.5, seed + 100, trusting)


@pytest.mark.parametrize("seed", range(3))
def test_the_network_gives_the_order_and_the_probe_the_amounts(seed):
    evidence = Evidence.from_columns(GIVEN, 3)
    probe, network = opinions(evidence, seed)
    result = reordered(probe, network, evidence)

    assert network.flagged.sum() != probe.flagged.sum()
    np.testing.assert_array_equal(np.sort(result.p_wrong), np.sort(probe.p_wrong))
    assert (np.diff(result.p_wrong[np.argsort(network.p_wrong)]) >= 0).all()
    np.testing.assert_array_equal(np.bincount(GIVEN[result.flagged]), np.bincount(GIVEN[probe.flagged]))
    wrong = GIVEN != TRUTH
    assert average_precision_score(wrong, result.p_wrong) > average_precision_score(wrong, probe.p_wrong)
    assert wrong[result.flagged].mean() > wrong[probe.flagged].mean()


def test_the_columns_agree_with_each_other():
    evidence = Evidence.from_columns(GIVEN, 3)
    result = reordered(*opinions(evidence), evidence)

    np.testing.assert_allclose(result.posterior.sum(axis=1), 1)
    np.testing.assert_allclose(result.posterior[np.arange(len(GIVEN)), GIVEN], 1 - result.p_wrong)
    np.testing.assert_array_equal(result.suggested != GIVEN, result.flagged)
    assert result.likely_wrong.any()
    assert result.flagged[result.likely_wrong].all()
    assert (result.p_wrong[result.likely_wrong] > 0.5).all()


def test_reviewed_labels_and_classes_too_small_to_judge_stay_as_they_were():
    reviewed = np.where(np.arange(len(TRUTH)) < 60, TRUTH, MISSING)
    evidence = Evidence.from_columns(GIVEN, 3, reviewed)
    probe, network = opinions(evidence)
    result = reordered(replace(probe, too_small=(2,)), network, evidence)

    settled = (reviewed != MISSING) | (GIVEN == 2)
    for name in ("p_wrong", "posterior", "flagged", "likely_wrong", "suggested"):
        np.testing.assert_array_equal(getattr(result, name)[settled], getattr(probe, name)[settled])
    assert (result.p_wrong[~settled] != probe.p_wrong[~settled]).any()
