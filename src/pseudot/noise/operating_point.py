"""Where to draw the line between classes: the predicted class is argmax(p × weights)."""

import numpy as np

_FEWEST_IMAGES = 20
_ONE_SIDED_90 = 1.28


def balanced_weights(prevalence: np.ndarray, n_images: int) -> np.ndarray:
    """The weights that maximise balanced accuracy, with a cap for classes of a handful of images."""
    weights = 1 / np.maximum(prevalence, _FEWEST_IMAGES / n_images)
    weights[prevalence * n_images < 0.5] = 0  # Nothing has been learned of a class without an image.
    return weights / weights.sum()


def threshold_for_sensitivity(scores: np.ndarray, positive: np.ndarray, target: float) -> float:
    """The highest threshold on held-out `scores` [N] that the true positives exceed at the `target` rate.

    `positive` [N] is each image's posterior of being positive. The aim is raised by the sampling error, so
    that new data reaches the target about nine times in ten.
    """
    order = np.argsort(scores)
    missed = positive[order].cumsum() / positive.sum()
    allowed = 1 - target - _ONE_SIDED_90 * np.sqrt(target * (1 - target) / positive.sum())
    first_caught = int(np.searchsorted(missed, max(allowed, 0.5 / positive.sum())))
    return float(scores[order][min(first_caught, len(order) - 1)]) * (1 - 1e-6)
