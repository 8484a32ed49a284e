"""What is known about each image's class.

One noisy label, several readers, a reviewed label and a missing label are all `Evidence`, which gives a
likelihood over the true classes. A multi-label table is several two-class tasks.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

MISSING = -1
FINDING_CLASSES = ("absent", "present")


@dataclass(frozen=True, eq=False)
class Evidence:
    """The labels of one task, as votes: `reader[m]` gave `image[m]` the class `label[m]`.

    An image may have any number of votes. `reviewed` [N] holds its trusted class, or MISSING.
    """

    n_classes: int
    n_readers: int
    image: np.ndarray
    reader: np.ndarray
    label: np.ndarray
    reviewed: np.ndarray

    @classmethod
    def from_columns(cls, given: np.ndarray, n_classes: int, reviewed: np.ndarray | None = None) -> Self:
        """From class indices [N], or [N, readers], with MISSING where there is no label."""
        given = np.asarray(given, dtype=np.int64).reshape(len(given), -1)
        image, reader = np.nonzero(given != MISSING)
        trusted = np.full(len(given), MISSING) if reviewed is None else np.asarray(reviewed, dtype=np.int64)
        return cls(n_classes, given.shape[1], image, reader, given[image, reader], trusted)

    def __len__(self) -> int:
        return len(self.reviewed)

    def take(self, rows: np.ndarray) -> Self:
        """The evidence on the distinct images `rows` (indices), renumbered in that order."""
        position = np.full(len(self), MISSING)
        position[rows] = np.arange(len(rows))
        image = position[self.image]
        kept = image != MISSING
        votes = image[kept], self.reader[kept], self.label[kept]
        return type(self)(self.n_classes, self.n_readers, *votes, self.reviewed[rows])

    def without(self, hidden: np.ndarray) -> Self:
        """The same images, with nothing known of those in the mask `hidden`."""
        kept = ~hidden[self.image]
        votes = self.image[kept], self.reader[kept], self.label[kept]
        return type(self)(self.n_classes, self.n_readers, *votes, np.where(hidden, MISSING, self.reviewed))

    @cached_property
    def votes(self) -> sparse.csr_array:
        """Vote counts [N, readers × K]; column `reader × K + label`."""
        cells = (self.image, self.reader * self.n_classes + self.label)
        shape = (len(self), self.n_readers * self.n_classes)
        return sparse.csr_array((np.ones(len(self.image)), cells), shape=shape)

    @cached_property
    def counts(self) -> np.ndarray:
        """Votes for each class [N, K], over all readers."""
        cells = np.bincount(self.image * self.n_classes + self.label, minlength=len(self) * self.n_classes)
        return cells.reshape(len(self), self.n_classes).astype(np.int32)

    @cached_property
    def given(self) -> np.ndarray:
        """The class with most votes [N], or MISSING. The first reader's vote settles a tie."""
        standing = self.counts.astype(np.float64)
        precedence = np.zeros_like(standing)
        np.maximum.at(precedence, (self.image, self.label), 1 / (2 + self.reader))
        return np.where(self.counts.any(axis=1), (standing + precedence).argmax(axis=1), MISSING)

    @cached_property
    def best(self) -> np.ndarray:
        """The reviewed class where there is one, else the given class [N]."""
        return np.where(self.reviewed != MISSING, self.reviewed, self.given)

    def log_likelihood(self, transitions: np.ndarray) -> np.ndarray:
        """log P(evidence | true class) [N, K], for `transitions[reader, true, given]`.

        A label y gives the column T[:, y], several give the product of their columns, none gives all ones,
        and a review rules out every other class.
        """
        columns = np.log(np.maximum(transitions, 1e-12)).transpose(0, 2, 1).reshape(-1, self.n_classes)
        result = self.votes @ columns
        rows = np.flatnonzero(self.reviewed != MISSING)
        result[rows] = np.where(np.arange(self.n_classes) == self.reviewed[rows, None], result[rows], -np.inf)
        return result


@dataclass(frozen=True, eq=False)
class Labels:
    """Named evidence: one task over `classes`, or one absent/present task for each of `findings`.

    `readers` is empty where the labels have one unnamed source.
    """

    classes: tuple[str, ...]
    tasks: tuple[Evidence, ...]
    findings: tuple[str, ...] = ()
    readers: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.tasks[0])

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, tasks=tuple(task.take(rows) for task in self.tasks))

    def without(self, hidden: np.ndarray) -> Self:
        return replace(self, tasks=tuple(task.without(hidden) for task in self.tasks))

    @cached_property
    def best(self) -> np.ndarray:
        """The reviewed or else given class [N, tasks], or MISSING."""
        return np.stack([task.best for task in self.tasks], axis=1)


def by_turns(labels: np.ndarray) -> np.ndarray:
    """An order of the rows of `labels` [N, tasks]: the first of every class, then the second, and so on."""
    turn = np.full(labels.shape, len(labels))
    for task, column in enumerate(labels.T):
        for label in np.unique(column[column != MISSING]):
            turn[column == label, task] = np.arange(np.count_nonzero(column == label))
    return np.argsort(turn.min(axis=1), kind="stable")
