"""Training a network with a method."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pseudot.labels import MISSING, Labels
from pseudot.methods.base import Problem
from pseudot.methods.registry import method_info
from pseudot.methods.transition_table import given_transitions
from pseudot.model.network import Network
from pseudot.progress import say
from pseudot.results import Audit
from pseudot.training import distributed
from pseudot.training.feeding import PixelSource
from pseudot.training.loop import train, training_scope
from pseudot.training.orientation import choose_augmentation
from pseudot.training.session import Session
from pseudot.training.settings import Schedule


@dataclass(frozen=True, eq=False)
class Fitted:
    network: Network
    """The one that the method ships, in evaluation mode. Of two peers, the first; for `rmic`, its teacher."""
    history: list[dict[str, Any]]
    """For each epoch: `epoch`, `loss`, `seconds`, and what the method adds."""
    parameters: int
    """Of all the networks that the method trains or keeps."""
    augmentation: str
    transitions: np.ndarray | None
    """The method's own final T [tasks, readers, K, K]."""
    probabilities: np.ndarray | None
    """[N, tasks, K]: the method's running estimate of the true classes from the images alone."""


def fit_method(
    name: str,
    settings: Schedule,
    *,
    pixels: PixelSource,
    labels: Labels,
    audit: Audit,
    components: np.ndarray,
    backbone: str,
    weights: Path | str | None,
    seed: int,
    device: torch.device,
    checkpoint: Path | None = None,
    resume: bool = False,
) -> Fitted:
    """Train on the labelled images. Under torchrun, every process calls this with the same arguments."""
    info = method_info(name)
    info.require_support(labels)
    if len(labels.readers) > 1 and info.readers == "majority":
        say(f"The method '{name}' trains on the readers' majority vote.")
    problem = Problem(labels, audit, given_transitions(settings, labels), components)
    augmentation = distributed.on_first(lambda: choose_augmentation(settings, pixels, labels.best))

    with training_scope(seed, device):
        session = Session(
            pixels=pixels,
            rows=np.flatnonzero((labels.best != MISSING).any(axis=1)),
            n_tasks=len(labels.tasks),
            n_classes=len(labels.classes),
            backbone=backbone,
            weights=weights,
            schedule=settings,
            augmentation=augmentation,
            seed=seed,
            device=device,
        )
        method = info.method(settings, session, problem)
        history = train(method, session, checkpoint=checkpoint, resume=resume)

    transitions, probabilities = method.final_transitions(), method.final_probabilities()
    return Fitted(
        network=method.network,
        history=history,
        parameters=sum(parameter.numel() for parameter in method.modules().parameters()),
        augmentation=session.augmentation.describe(),
        transitions=None if transitions is None else _as_distributions(transitions)[:, None],
        probabilities=None if probabilities is None else _as_distributions(probabilities),
    )


def _as_distributions(values: torch.Tensor) -> np.ndarray:
    """In float64, summing to 1 at that precision."""
    array = values.cpu().double().numpy()
    return array / array.sum(axis=-1, keepdims=True)
