"""The audit on arrays: features or held-out probabilities, and labels, in; an `Audit` out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pseudot.errors import PseudotError
from pseudot.labels import Labels
from pseudot.noise.components import Components
from pseudot.noise.crossfit import Probe, centred_targets
from pseudot.noise.folds import assign_folds, content_keys, join_groups
from pseudot.noise.geometry import FeatureMap
from pseudot.noise.held_out import held_out_scores
from pseudot.noise.probe import Design, softmax
from pseudot.noise.reordering import reordered
from pseudot.noise.task import TaskFit
from pseudot.progress import progress
from pseudot.results import Audit

_MOST_FOLDS, _FEWEST_FOLDS, _MOST_FOLD_CELLS = 10, 3, 1_000_000
_NETWORK_WEIGHT = 0.5
_FAR_BETTER = 1.5


@dataclass(frozen=True, eq=False)
class FittedNoise:
    """Each task's noise model, with the held-out probabilities [tasks][N, K] that it was fitted on."""

    labels: Labels
    fits: tuple[TaskFit, ...]
    probabilities: tuple[np.ndarray, ...]

    @classmethod
    def from_probabilities(cls, probabilities: np.ndarray, labels: Labels, groups: np.ndarray) -> Self:
        """From another model's held-out probabilities [N, tasks, K] of the given labels."""
        order = _canonical_order(content_keys(probabilities.reshape(len(labels), -1)), labels)
        fits, fitted = [], []
        for task, evidence in enumerate(labels.take(order).tasks):
            scores = np.log(probabilities[order, task].T.clip(0) + 1e-4)
            fit, scores = TaskFit.from_scores(scores, evidence, groups[order], len(labels.tasks))
            fits.append(fit)
            fitted.append(_unsorted(fit.probabilities(scores), order))
        return cls(labels, tuple(fits), tuple(fitted))

    def audit(self, names: np.ndarray) -> Audit:
        tasks, scores = [], []
        for index, (fit, evidence) in enumerate(zip(self.fits, self.labels.tasks, strict=True)):
            verdict = fit.verdict(self.probabilities[index], evidence)
            tasks.append(verdict.audit)
            if verdict.audit.has_signal:
                scores += held_out_scores(verdict, evidence, (self.labels.findings or ("",))[index])
        return Audit(names, self.labels, tuple(tasks), tuple(scores))

    def or_far_better(self, other: Self, tasks: list[int]) -> Self:
        """Take the fits of `other`, which covers just `tasks`, where they predict the labels far better."""
        fits, probabilities = list(self.fits), list(self.probabilities)
        for task, fit, theirs in zip(tasks, other.fits, other.probabilities, strict=True):
            targets = centred_targets(self.labels.tasks[task]).T
            own, rival = (_correlation(each, targets) for each in (probabilities[task], theirs))
            if fit.model is not None and rival > _FAR_BETTER * own:
                fits[task], probabilities[task] = fit, theirs
        return replace(self, fits=tuple(fits), probabilities=tuple(probabilities))

    def sharpen(self, audit: Audit, network: np.ndarray) -> Audit:
        """Rank the suspects again, with a network's probabilities [N, tasks, K] beside the probe's."""
        tasks = []
        for index, (fit, evidence) in enumerate(zip(self.fits, self.labels.tasks, strict=True)):
            before, own, other = audit.tasks[index], self.probabilities[index], network[:, index]
            if not before.has_signal:
                tasks.append(before)
                continue
            logs = (1 - _NETWORK_WEIGHT) * np.log(own.clip(1e-9)) + _NETWORK_WEIGHT * np.log(other.clip(1e-9))
            tasks.append(reordered(before, fit.verdict(softmax(logs.T).T, evidence).audit, evidence))
        return replace(audit, tasks=tuple(tasks))


@dataclass(frozen=True, eq=False)
class Auditor:
    """The probes behind an audit, which can also score new images."""

    components: Components
    feature_map: FeatureMap
    probes: tuple[Probe, ...]
    fits: tuple[TaskFit, ...]

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """The true classes [N, tasks, K]."""
        # In double precision, so that a row's result does not depend on the rows beside it.
        mapped = self.feature_map(self.components(features, dtype=np.float64))
        pairs = zip(self.fits, self.probes, strict=True)
        return np.stack([fit.probabilities(probe.score(mapped)) for fit, probe in pairs], axis=1)


def fit_auditor(
    features: np.ndarray, labels: Labels, groups: np.ndarray, seed: int = 0
) -> tuple[Auditor, FittedNoise, np.ndarray]:
    """Also returns the features' principal components. Nothing depends on the order of the rows."""
    keys = content_keys(features)
    order = _canonical_order(keys, labels)
    groups = join_groups(groups[order], keys[order])
    if groups.max() == 0:
        raise PseudotError(
            "All images are in one group or are identical, so none can be judged from the others. "
            "Choose a finer --group-column."
        )
    cells = len(labels) * len(labels.classes) * len(labels.tasks)
    n_folds = int(np.clip(_MOST_FOLD_CELLS // cells, _FEWEST_FOLDS, _MOST_FOLDS))
    folds = assign_folds(groups, labels.best[order, 0], n_folds, seed)
    by_fold = np.argsort(folds, kind="stable")
    order, groups = order[by_fold], groups[by_fold]
    ends = np.bincount(folds).cumsum().tolist()

    with progress("Auditing", len(labels.tasks) + 1) as advance:
        components = Components.fit(features, order)
        points = components(features, order)
        feature_map, mapped = FeatureMap.fit_transform(points)
        design = Design(mapped, tuple(map(slice, [0, *ends], ends)))
        advance(1)
        fits, probes, probabilities = [], [], []
        for evidence in labels.tasks:
            fit, probe = TaskFit.from_features(design, evidence.take(order), groups, len(labels.tasks))
            fits.append(fit)
            probes.append(replace(probe, scores=probe.scores[:, :0]))
            probabilities.append(_unsorted(fit.probabilities(probe.scores), order))
            advance(1)
    del design, mapped
    auditor = Auditor(components, feature_map, tuple(probes), tuple(fits))
    return auditor, FittedNoise(labels, tuple(fits), tuple(probabilities)), _unsorted(points, order)


def _correlation(probabilities: np.ndarray, targets: np.ndarray) -> float:
    centred = probabilities - probabilities.mean(axis=0)
    return float(np.vdot(centred, targets) / (np.linalg.norm(centred) * np.linalg.norm(targets) + 1e-30))


def _canonical_order(keys: np.ndarray, labels: Labels) -> np.ndarray:
    return np.lexsort((*labels.best.T, keys))


def _unsorted(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    result = np.empty(values.shape, dtype=values.dtype)
    result[order] = values
    return result
