"""From image-only probabilities and T to posteriors, flags and a range for the noise rate.

Where a probe and a label disagree, either the image is hard or the label is wrong, and labels alone cannot
say which. The fitted T blames the images as far as it can, so it gives about the fewest wrong labels. The
strict reading blames the labels, and gives about the most. Mistakes on ambiguous images lie in between.
"""

from dataclasses import dataclass, replace

import numpy as np

from pseudot.labels import MISSING, Evidence
from pseudot.noise.alternatives import Alternatives
from pseudot.noise.probe import softmax
from pseudot.noise.reviews import Readings, weigh_readings
from pseudot.noise.transition import as_transitions, expected_votes
from pseudot.results import Interval, TaskAudit

_STRICT_POWER = 4.0
_FLAG_BAR = 0.35  # F1 peaks where the bar is half the best attainable F1.
_OVERLAP_ALLOWANCE = 0.3  # A probe learns some of the mistakes, and then agrees with them.
_LOW_ALLOWANCE = 0.95
_NEGLIGIBLE_RATE = 0.03


@dataclass(frozen=True, eq=False)
class Verdict:
    audit: TaskAudit
    lenient: np.ndarray
    strict: np.ndarray
    """With `lenient`: posteriors [N, K] for about the fewest and the most wrong labels that are plausible."""


def posterior_of(probabilities: np.ndarray, evidence: Evidence, transitions: np.ndarray) -> np.ndarray:
    """q ∝ p ⊙ likelihood, both [K, N]."""
    return softmax(np.log(probabilities.clip(1e-12)) + evidence.log_likelihood(transitions).T)


def judge(
    probabilities: np.ndarray, evidence: Evidence, transitions: np.ndarray, least_share: float
) -> Verdict:
    """`probabilities` are [K, N]. The noise may be as little as `least_share` of that in `transitions`."""
    given, labelled = evidence.given, evidence.given != MISSING
    reviewed = evidence.reviewed != MISSING
    # Reviews are held back at first: they test what the labels and images alone would have said.
    votes = replace(evidence, reviewed=np.full(len(evidence), MISSING)) if reviewed.any() else evidence
    least = least_share * transitions + (1 - least_share) * np.eye(evidence.n_classes)
    fitted = posterior_of(probabilities, votes, transitions)
    sharp = softmax(_STRICT_POWER * np.log(probabilities.clip(1e-12)))
    strict = posterior_of(sharp, votes, as_transitions(expected_votes(votes, sharp)))
    fewest = _off_label(posterior_of(probabilities, votes, least), given)

    rate = _rate_from_labels(fewest, probabilities, votes)
    readings = Readings(fewest, _off_label(fitted, given), _off_label(strict, given))
    weighed = weigh_readings(readings, rate, evidence)
    alternatives = Alternatives(fitted + 1e-6 * probabilities, evidence)

    likely_wrong = labelled & (np.minimum(weighed.fewest, weighed.p_wrong) > 0.5)
    atypical = _below_class_median(probabilities, given, labelled & ~likely_wrong)
    flagged = likely_wrong | (atypical & (weighed.doubt > _FLAG_BAR))
    final = alternatives.posterior(weighed.p_wrong)
    fitted_rate = readings.fitted[labelled].sum() / max(labelled.sum(), 1)
    audit = TaskAudit(
        transitions=transitions,
        prevalence=final[evidence.best != MISSING].mean(axis=0),
        probabilities=probabilities.T.copy(),
        posterior=final,
        p_wrong=np.where(labelled, weighed.p_wrong, np.nan),
        flagged=flagged,
        likely_wrong=likely_wrong,
        suggested=alternatives.suggested(flagged, final),
        noise_rate=weighed.rate,
        weak_signal=bool(weighed.rate.low < fitted_rate / 3 and fitted_rate > _NEGLIGIBLE_RATE),
    )
    return Verdict(audit, alternatives.posterior(weighed.fewest), alternatives.posterior(weighed.most))


def _below_class_median(probabilities: np.ndarray, given: np.ndarray, among: np.ndarray) -> np.ndarray:
    """A rare class is improbable everywhere. That alone must not put all of its labels in doubt."""
    result = np.zeros(len(given), dtype=bool)
    for label in np.unique(given[among]):
        rows = np.flatnonzero(among & (given == label))
        result[rows] = probabilities[label, rows] < np.median(probabilities[label, rows])
    return result


def _off_label(posterior: np.ndarray, given: np.ndarray) -> np.ndarray:
    return np.where(np.arange(len(posterior))[:, None] == given, 0, posterior).sum(axis=0).clip(0, 1)


def _rate_from_labels(fewest: np.ndarray, probabilities: np.ndarray, votes: Evidence) -> Interval:
    """From the least noise that fits the labels, up to a little over all disagreement with the images."""
    rows = np.flatnonzero(votes.given != MISSING)
    if not len(rows):
        return Interval(0, 0, 0)
    fewest, given, probabilities = fewest[rows], votes.given[rows], probabilities[:, rows]
    # A label on which several readers all agree is not disputed by the image alone.
    confirmed = votes.counts[rows, given] >= np.maximum(votes.counts[rows].sum(axis=1), 2)
    disputed = (probabilities.argmax(axis=0) != given) & ~confirmed
    chance = np.sqrt((fewest * (1 - fewest)).sum() + 1) / len(rows)
    low = max(0.0, _LOW_ALLOWANCE * fewest.mean() - 2 * chance)
    overlap = 1 - probabilities.max(axis=0).mean()
    high = min(1.0, max(disputed.mean() + _OVERLAP_ALLOWANCE * overlap, fewest.mean()) + chance)
    return Interval(float(low + high) / 2, float(low), float(high))
