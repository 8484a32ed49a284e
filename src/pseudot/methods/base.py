"""What every method starts from, and how it describes itself. Importing this needs no torch."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, Literal

import numpy as np

from pseudot.errors import PseudotError
from pseudot.labels import MISSING, Labels
from pseudot.training.learner import Learner
from pseudot.training.settings import Schedule, SettingsT, configure

if TYPE_CHECKING:
    from torch import Tensor

    from pseudot.results import Audit
    from pseudot.training.session import Session

PAPER = "Wang et al., ACM Multimedia 2024"


@dataclasses.dataclass(frozen=True, eq=False)
class Problem:
    """What is known about the labels before training."""

    labels: Labels
    audit: Audit
    transitions: np.ndarray | None = None
    """[tasks, K, K], where the user gave T."""
    components: np.ndarray | None = None
    """[N, D]: the principal components of the embedder's features."""


class Method(Learner, Generic[SettingsT]):
    """A learner with labels, and the network that it ships."""

    def __init__(self, settings: SettingsT, session: Session, problem: Problem) -> None:
        self.settings, self.session, self.problem = settings, session, problem
        self.network = session.new_network()
        labels = problem.labels
        # All three are [N, tasks]. An unknown cell has label 0, which `known` must mask.
        self.labels = session.tensor(labels.best.clip(0))
        self.known = session.tensor(labels.best != MISSING)
        self.reviewed = session.tensor(np.stack([task.reviewed != MISSING for task in labels.tasks], axis=1))
        self.prepare()

    def prepare(self) -> None:
        """Create the method's further networks and state, as attributes."""

    def mean(self, losses: Tensor, index: Tensor) -> Tensor:
        """The mean of `losses` [B, tasks] over the cells that have a label."""
        known = self.known[index]
        return losses.where(known, 0).sum() / known.sum()

    def final_transitions(self) -> Tensor | None:
        """The method's own T [tasks, K, K], if it has one."""
        return None

    def final_probabilities(self) -> Tensor | None:
        """The true classes [N, tasks, K] from the images alone, if the method keeps track of them."""
        return None


@dataclasses.dataclass(frozen=True, kw_only=True)
class MethodInfo:
    name: str
    summary: str
    source: str
    method: type[Method[Any]]
    settings: type[Schedule]
    multi_label: bool = False
    readers: Literal["each", "majority", "one"] = "majority"
    """Of several readers, the method models each, or takes their majority vote, or can use only one."""
    default_size: int | None = 224
    """None is the images' own size."""

    @property
    def several_readers(self) -> bool:
        return self.readers != "one"

    def describe_settings(self) -> dict[str, Any]:
        return dataclasses.asdict(self.settings())

    def configure(self, overrides: Mapping[str, object]) -> Schedule:
        return configure(self.settings, overrides, f"The method '{self.name}'")

    def require_support(self, labels: Labels) -> None:
        if len(labels.tasks) > 1 and not self.multi_label:
            raise PseudotError(
                f"The method '{self.name}' cannot learn several findings at once. "
                "Use the default method, or choose one task with --positive."
            )
        if len(labels.readers) > 1 and not self.several_readers:
            raise PseudotError(
                f"The method '{self.name}' models one source of labels, and these have {len(labels.readers)} "
                "readers. Use the default method, or give one reader's column as --label-column."
            )
