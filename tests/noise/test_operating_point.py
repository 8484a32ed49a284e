import numpy as np
import pytest
from scipy.special import expit

from pseudot.noise.operating_point import balanced_weights, threshold_for_sensitivity


def test_the_balanced_threshold_is_the_prevalence():
    weights = balanced_weights(np.array([0.9, 0.1]), 1000)
    assert weights[0] / weights.sum() == pytest.approx(0.1)


def test_a_class_of_three_images_does_not_swallow_the_others():
    weights = balanced_weights(np.array([0.997, 0.003]), 1000)
    assert weights[1] / weights[0] == pytest.approx(0.997 / 0.02)


def test_the_threshold_reaches_the_sensitivity_on_true_classes_that_it_never_saw():
    rng = np.random.default_rng(0)
    scores = expit(rng.normal(-1, 2.5, 20_000))
    truth = rng.random(len(scores)) < scores
    threshold = threshold_for_sensitivity(scores[:3000], scores[:3000], 0.9)
    assert 0.9 <= np.mean(scores[truth] > threshold) < 0.93


def test_a_class_without_an_image_is_never_predicted():
    assert balanced_weights(np.array([0.75, 0.25, 1e-9]), 200) == pytest.approx([0.25, 0.75, 0])
