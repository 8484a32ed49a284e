"""From a data set and its audit to a classifier, without touching a run folder."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from pseudot.data.dataset import Dataset
from pseudot.errors import PseudotError
from pseudot.labels import MISSING, Labels
from pseudot.methods.run import Fitted, fit_method
from pseudot.model.card import ModelCard
from pseudot.model.saved import classifier_from
from pseudot.noise.folds import assign_folds
from pseudot.noise.operating_point import balanced_weights, threshold_for_sensitivity
from pseudot.progress import say
from pseudot.results import Audit
from pseudot.workflows.auditing import Audited
from pseudot.workflows.recipe import Recipe

_THRESHOLD_FOLDS = 7
_FEWEST_POSITIVES = 10


@dataclass(frozen=True, eq=False)
class Trained:
    fitted: Fitted
    card: ModelCard
    audit: Audit
    """Sharpened by the network, where the method allows it."""


def require_trainable(recipe: Recipe, labels: Labels) -> None:
    if recipe.sensitivity is not None and len(labels.classes) != 2:
        raise PseudotError("--sensitivity needs two classes or findings. Choose a task with --positive.")


def fit_classifier(
    dataset: Dataset,
    audited: Audited,
    recipe: Recipe,
    device: torch.device,
    *,
    withheld: np.ndarray | None = None,
    checkpoint: Path | None = None,
    resume: bool = False,
) -> Trained:
    """The network does not see the images in the mask `withheld`."""
    labels, audit = dataset.labels, audited.audit
    held_out = np.zeros(len(dataset), dtype=bool)
    if recipe.sensitivity is not None:
        # A threshold that was set on training images would be too high for new ones.
        held_out = assign_folds(dataset.groups, labels.best[:, 0], _THRESHOLD_FOLDS, recipe.seed) == 0
        _require_positives(audit, held_out)
    fitted = fit_method(
        recipe.method,
        recipe.settings,
        pixels=dataset.pixels,
        labels=labels.without(held_out if withheld is None else held_out | withheld),
        audit=audit,
        components=audited.components,
        backbone=recipe.backbone,
        weights=recipe.weights,
        seed=recipe.seed,
        device=device,
        checkpoint=checkpoint,
        resume=resume,
    )
    card = ModelCard(
        recipe.backbone,
        labels.classes,
        labels.findings,
        dataset.preprocessing,
        min_size=recipe.settings.min_size,
    )
    if recipe.sensitivity is not None:
        rows = np.flatnonzero(held_out)
        scores = classifier_from(fitted.network, card, device).probabilities(dataset.pixels.take(rows))
        card = replace(card, decision_weights=_sensitive_weights(audit, rows, scores, recipe.sensitivity))
    elif recipe.settings.operating_point == "balanced":
        weights = tuple(tuple(balanced_weights(task.prevalence, len(dataset))) for task in audit.tasks)
        card = replace(card, decision_weights=weights)
    if fitted.probabilities is not None:
        audit = audited.noise.sharpen(audit, fitted.probabilities)
    return Trained(fitted, card, audit)


def _positives(audit: Audit, task: int, rows: np.ndarray) -> np.ndarray:
    return audit.tasks[task].posterior[rows, 1] * (audit.labels.best[rows, task] != MISSING)


def _require_positives(audit: Audit, held_out: np.ndarray) -> None:
    names = audit.labels.findings or audit.labels.classes[1:]
    for task, name in enumerate(names):
        if (count := _positives(audit, task, held_out).sum()) < _FEWEST_POSITIVES:
            raise PseudotError(
                f"--sensitivity sets its threshold on a seventh of the images, which hold about {count:.0f} "
                f"of '{name}'; it needs {_FEWEST_POSITIVES}. Leave it out, or choose a task with --positive."
            )
    sought = "each finding" if audit.labels.findings else f"'{names[0]}' (--positive chooses another class)"
    say(f"Keeping {held_out.sum():,} images out of training, to set the sensitivity for {sought}.")


def _sensitive_weights(
    audit: Audit, rows: np.ndarray, scores: np.ndarray, target: float
) -> tuple[tuple[float, ...], ...]:
    thresholds = (
        threshold_for_sensitivity(scores[:, task, 1], _positives(audit, task, rows), target)
        for task in range(len(audit.tasks))
    )
    return tuple((threshold, 1 - threshold) for threshold in thresholds)
