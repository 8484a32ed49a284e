"""Pseudo-T+: fine-tune on the posterior q ∝ p·likelihood, where p joins the audit's probe and the network."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pseudot.labels import MISSING, Evidence
from pseudot.methods.base import PAPER, Method, MethodInfo
from pseudot.methods.formulas import soft_cross_entropy
from pseudot.results import TaskAudit
from pseudot.training.deferred import torch
from pseudot.training.settings import Share, TunedSchedule, Weight

if TYPE_CHECKING:
    from torch import Tensor

    from pseudot.training.batches import Batch

_TINY = 1e-12
_DOUBT_WITHOUT_SIGNAL = 0.6
_IMITATION_SCALE = 0.1  # The targets are small, and Adam's steps at the head's rate would overshoot them.


@dataclass(frozen=True, kw_only=True)
class Settings(TunedSchedule):
    momentum: Share = 0.6
    """The share of the network's running prediction that survives each epoch. 1 keeps the audit's."""
    probe_share: Share = 0.5
    """p is the geometric mean of that running prediction and the probe's, which has this weight."""
    imitation: Weight = 2.0
    """The weight of also predicting the embedder's features, which no wrong label can spoil."""


class PseudoTPlus(Method[Settings]):
    def prepare(self) -> None:
        tasks = self.problem.audit.tasks
        prior = np.fmax(np.stack([task.probabilities for task in tasks], axis=1), _TINY)
        likelihood = np.stack(list(map(_likelihood, tasks, self.problem.labels.tasks)), axis=1)
        self.probabilities = self.session.tensor(prior / prior.sum(axis=2, keepdims=True))
        self.log_probe = self.probabilities.log()
        self.log_likelihood = self.session.tensor(likelihood).log().where(self.known.unsqueeze(2), 0)
        self.imitator = None
        if self.settings.imitation and (components := self.problem.components) is not None:
            length = np.linalg.norm(components) / np.sqrt(len(components))
            self.components = self.session.tensor(components / max(length, _TINY))
            shape = self.network.head.in_features, components.shape[1]
            self.imitator = torch.nn.Linear(*shape, device=self.session.device)
            for parameter in self.imitator.parameters():
                torch.nn.init.zeros_(parameter)

    def loss(self, batch: Batch) -> Tensor:
        features = batch.features(self.network)
        logits = self.network.classify(features)
        running = self.probabilities[batch.index]
        if batch.epoch > 1:
            running = logits.detach().softmax(2).lerp(running, self.settings.momentum)
            self.probabilities[batch.index] = running
        prior = running.clamp_min(_TINY).log().lerp(self.log_probe[batch.index], self.settings.probe_share)
        posterior = (prior + self.log_likelihood[batch.index]).softmax(2)
        loss = self.mean(soft_cross_entropy(logits, posterior), batch.index)
        if self.imitator is None:
            return loss
        error = _IMITATION_SCALE * self.imitator(features) - self.components[batch.index]
        return loss + self.settings.imitation * error.square().sum(1).mean()

    def final_probabilities(self) -> Tensor:
        return self.probabilities


def _likelihood(task: TaskAudit, evidence: Evidence) -> np.ndarray:
    """[N, K]: of each image's labels, under each true class."""
    if task.has_signal:
        # Dividing the prior out of the posterior keeps all that the audit decided: each reader's T, the
        # reviews, and the classes that it could not judge.
        return task.posterior / np.fmax(task.probabilities, _TINY)
    # Heavy noise on a small set also shows no signal, and a network would learn such labels by heart. So a
    # label may be a mere draw from the class shares, which leaves a rare class its share.
    doubt = np.where(evidence.reviewed == MISSING, _DOUBT_WITHOUT_SIGNAL, 0)[:, None]
    return (1 - doubt) * task.posterior + doubt * (task.posterior @ task.prevalence)[:, None]


INFO = MethodInfo(
    name="pseudo-t+",
    summary="Takes T from the audit, and fine-tunes on each image's posterior over the true classes.",
    source=f"This package, after {PAPER}",
    method=PseudoTPlus,
    settings=Settings,
    multi_label=True,
    readers="each",
    default_size=None,
)
