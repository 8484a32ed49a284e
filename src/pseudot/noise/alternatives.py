"""From the chance that a label is wrong to the class that the image has instead."""

import numpy as np

from pseudot.labels import MISSING, Evidence


class Alternatives:
    """Each image's classes other than the given one, in the proportions of `weights` [K, N]."""

    def __init__(self, weights: np.ndarray, evidence: Evidence) -> None:
        self.evidence = evidence
        self.labelled, self.reviewed = evidence.given != MISSING, evidence.reviewed != MISSING
        self.shares = np.where(np.arange(len(weights))[:, None] == evidence.given, 0, weights + 1e-300)
        self.shares /= self.shares.sum(axis=0)

    def posterior(self, p_wrong: np.ndarray) -> np.ndarray:
        """[N, K]."""
        evidence, labelled, reviewed = self.evidence, self.labelled, self.reviewed
        result = (self.shares * np.where(labelled, p_wrong, 1)).T.copy()
        result[labelled, evidence.given[labelled]] = 1 - p_wrong[labelled]
        result[reviewed] = np.eye(evidence.n_classes)[evidence.reviewed[reviewed]]
        return result

    def suggested(self, flagged: np.ndarray, posterior: np.ndarray) -> np.ndarray:
        suggested = np.where(flagged | ~self.labelled, self.shares.argmax(axis=0), self.evidence.given)
        # Where several readers have spoken, the suggestion is their consensus with the image.
        suggested = np.where(self.evidence.counts.sum(axis=1) > 1, posterior.argmax(axis=1), suggested)
        return np.where(self.reviewed, self.evidence.reviewed, suggested)
