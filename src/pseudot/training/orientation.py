"""Which flips and turns leave these images, and their labels, as they are.

Simple features f of an image split, for each transform g, into a part that g keeps, f + f∘g, and a part whose
sign it turns, f − f∘g. Where g is harmless, that second part is as often positive as negative in every class.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from pseudot.data.layout import layout_maps
from pseudot.labels import MISSING, by_turns
from pseudot.progress import say
from pseudot.training.augment import Augmentation
from pseudot.training.feeding import PixelSource
from pseudot.training.settings import Schedule

_SAMPLE = 2000
_FALSE_ALARMS = 0.02  # Generous: a transform dropped in vain costs little, a harmful one costs the label.
_RELATIVE_STRENGTH = 0.4
# Pairs of (share recognised, layout shift): a small but constant difference, as between a chest X-ray and its
# mirror image, or a large one on average, as in photographs upside down.
_PLAINLY_UNLIKE = ((0.8, 0.08), (0.55, 0.15))
_ROUNDING = 1e-4

# A transform moves the cells of the layout maps, and swaps their directions of gradient.
_TRANSFORMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "left_right": lambda maps: maps[:, [0, 1, 2, 3, 4, 6, 5], :, ::-1],
    "up_down": lambda maps: maps[:, [0, 1, 2, 3, 4, 6, 5], ::-1],
    "transpose": lambda maps: maps[:, [0, 1, 2, 4, 3, 5, 6]].swapaxes(2, 3),
}


def choose_augmentation(schedule: Schedule, pixels: PixelSource, labels: np.ndarray) -> Augmentation:
    """What `schedule.augment` stands for, given class indices `labels` [N, tasks]."""
    if schedule.augment == "none":
        return Augmentation()
    if schedule.augment != "auto":
        turns = schedule.augment == "all"
        return Augmentation(schedule.augment != "colour", turns, turns, schedule.jitter)

    rows = _sample(labels)
    maps = np.concatenate([layout_maps(pixels[part]) for part in np.array_split(rows, -(-len(rows) // 32))])
    maps = maps.astype(np.float64)
    objections = {name: _objection(maps, move(maps), labels[rows]) for name, move in _TRANSFORMS.items()}
    left_right, up_down, transpose = (objection is None for objection in objections.values())
    # A transposition turns one flip into the other, so it needs both.
    chosen = Augmentation(left_right, up_down, transpose and left_right and up_down, schedule.jitter)
    reasons = " and ".join(sorted({objection for objection in objections.values() if objection}))
    say(f"Augmentation: {chosen.describe()}." + (f" No other flips or turns: {reasons}." if reasons else ""))
    return chosen


def _sample(labels: np.ndarray) -> np.ndarray:
    """Labelled rows, the rarest classes and findings first."""
    order = np.random.default_rng(0).permutation(np.flatnonzero((labels != MISSING).any(axis=1)))
    return np.sort(order[by_turns(labels[order])[:_SAMPLE]])


def _objection(maps: np.ndarray, moved: np.ndarray, labels: np.ndarray) -> str | None:
    kept, turned = (maps + moved).reshape(len(maps), -1), (maps - moved).reshape(len(maps), -1)
    if np.abs(turned).max() < _ROUNDING:
        return None
    if _tells_label(turned, kept, labels):
        return "the labels depend on side or direction"
    recognised, shift = _recognised(turned), _layout_shift(maps - moved)
    if any(recognised > share and shift > size for share, size in _PLAINLY_UNLIKE):
        return "the images have a fixed orientation"
    return None


def _components(features: np.ndarray, count: int) -> np.ndarray:
    """The leading principal components at unit length, without those that are only rounding."""
    variances, axes = np.linalg.eigh(features.T @ features)
    leading = np.flatnonzero(variances > len(features) * _ROUNDING**2)[::-1][:count]
    return features @ (axes[:, leading] / np.sqrt(variances[leading]))


def _tells_label(turned: np.ndarray, kept: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the turned part adds to what the kept part says of a class: beyond chance, and not faintly.

    Wrong labels weaken both parts alike, so the comparison holds under noise. It lets through the traces that
    one clinic's lighting leaves in its share of the images.
    """
    contrasts = []
    for column in labels.T:
        known = column != MISSING
        classes = np.unique(column[known])
        for label in classes[1:] if len(classes) <= 2 else classes:
            contrasts.append(known * ((column == label) - np.mean(column[known] == label)))
    if not contrasts:
        return False
    targets = np.array(contrasts)
    basis = _components(kept - kept.mean(axis=0), min(32, len(kept) // 20))
    explained = targets @ basis
    z_of_kept = np.sqrt(np.maximum((explained**2).sum(axis=1) / targets.var(axis=1) - basis.shape[1], 0))
    residuals = targets - explained @ basis.T

    # Components find a pattern that is spread out, single features a local one.
    turned = turned - turned.mean(axis=0)
    candidates = np.hstack([_components(turned, 16), turned[:, turned.std(axis=0) > _ROUNDING]])
    z_of_turned = np.abs(residuals @ candidates) / np.sqrt(residuals**2 @ candidates**2 + 1e-18)
    # Much of the allowance for false alarms goes to the leading components, where a plain effect shows.
    places = np.arange(1, candidates.shape[1] + 1)
    allowance = np.maximum(1 / places**2, 1 / max(1, len(places)))
    beyond_chance = -special.ndtri(_FALSE_ALARMS / 2 / len(targets) * allowance / allowance.sum())
    return bool((z_of_turned > np.maximum(beyond_chance, _RELATIVE_STRENGTH * z_of_kept[:, None])).any())


def _recognised(turned: np.ndarray) -> float:
    """How often a linear rule tells a held-out image from its transform, less two standard errors."""
    scores = _components(turned, min(40, max(1, len(turned) // 4)))
    margins = scores @ scores.sum(axis=0) - (scores**2).sum(axis=1)  # Each against the mean of all others.
    return float(np.mean(margins > 0) - 1 / np.sqrt(len(margins)))


def _layout_shift(turned: np.ndarray) -> float:
    """How far the transform moves the typical image's edges between cells, in log contrast.

    Uneven lighting and a squeezed aspect ratio are easy to recognise too, but hardly move any edge.
    """
    edges = turned[:, 3:] - turned[:, 3:].mean(axis=(2, 3), keepdims=True)
    return float(np.sqrt(max(0, np.mean(edges.mean(axis=0) ** 2 - edges.var(axis=0) / len(edges)))))
