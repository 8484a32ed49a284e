"""Tiny training problems with a known truth."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from pseudot.labels import MISSING, Evidence, Labels
from pseudot.methods.base import Problem
from pseudot.methods.registry import method_info
from pseudot.methods.run import fit_method
from pseudot.results import Audit, Interval, TaskAudit
from pseudot.training.augment import Augmentation
from pseudot.training.session import Session

BACKBONE = "test_resnet.r160_in1k"
CPU = torch.device("cpu")
ONE_SIDED = np.array([[0.95, 0.05], [0.35, 0.65]])


class ArrayPixels:
    def __init__(self, array):
        self.array, self.size = array, array.shape[1]

    def __len__(self):
        return len(self.array)

    def __getitem__(self, rows):
        return self.array[rows]


@dataclass
class Toy:
    pixels: ArrayPixels
    truth: np.ndarray
    labels: Labels
    audit: Audit

    def fit(self, name, *, seed=0, checkpoint=None, resume=False, device=CPU, backbone=BACKBONE, **overrides):
        settings = method_info(name).configure({"epochs": 3, "batch_size": 16, "augment": "all", **overrides})
        return fit_method(
            name,
            settings,
            pixels=self.pixels,
            labels=self.labels,
            audit=self.audit,
            components=np.eye(3)[self.truth] - 1 / 3,
            backbone=backbone,
            weights=None if backbone == BACKBONE else "random",
            seed=seed,
            device=device,
            checkpoint=checkpoint,
            resume=resume,
        )

    def session(self, settings):
        return Session(
            pixels=self.pixels,
            rows=np.flatnonzero((self.labels.best != MISSING).any(axis=1)),
            n_tasks=len(self.labels.tasks),
            n_classes=len(self.labels.classes),
            backbone=BACKBONE,
            weights="random",
            schedule=settings,
            augmentation=Augmentation(),
            seed=0,
            device=CPU,
        )

    def method(self, name, transitions=None, components=None, **overrides):
        info = method_info(name)
        settings = info.configure(overrides)
        problem = Problem(self.labels, self.audit, transitions, components)
        return info.method(settings, self.session(settings), problem)

    def predict(self, network):
        with torch.no_grad():
            return network(torch.tensor(self.pixels.array).permute(0, 3, 1, 2) / 255).softmax(2).numpy()

    def accuracy(self, network):
        return np.mean(self.predict(network)[:, 0].argmax(axis=1) == self.truth)


def corrupt(truth, transition, rng):
    """Labels whose counts follow `transition` as closely as whole numbers can."""
    given = np.empty_like(truth)
    for true, row in enumerate(transition):
        members = rng.permutation(np.flatnonzero(truth == true))
        given[members] = np.searchsorted(row.cumsum(), (np.arange(len(members)) + 0.5) / len(members))
    return given


def task_audit(evidence, probabilities, transition):
    transitions = np.repeat(transition[None], evidence.n_readers, axis=0)
    posterior = probabilities * np.exp(evidence.log_likelihood(transitions))
    posterior /= posterior.sum(axis=1, keepdims=True)
    p_wrong = 1 - posterior[np.arange(len(evidence)), evidence.given]
    rate = float(1 - np.diag(transition).mean())
    return TaskAudit(
        transitions=transitions,
        prevalence=posterior.mean(axis=0),
        probabilities=probabilities,
        posterior=posterior,
        p_wrong=p_wrong,
        flagged=p_wrong > 0.5,
        likely_wrong=p_wrong > 0.5,
        suggested=posterior.argmax(axis=1),
        noise_rate=Interval(rate, rate, rate),
    )


def toy(n=48, transition=ONE_SIDED, *, given=None, reviewed=None, n_tasks=1, probabilities=None, size=32):
    """Image i has the true class i % K, which sets its colour. `given` is [N] or [N, readers], per task."""
    rng = np.random.default_rng(0)
    n_classes = len(transition)
    truth = np.arange(n) % n_classes
    array = rng.normal(70 + 110 * np.eye(3)[truth][:, None, None], 25, (n, size, size, 3))
    if given is None:
        given = [corrupt(truth, transition, rng) for _ in range(n_tasks)]
    elif n_tasks == 1:
        given = [given]
    tasks = tuple(Evidence.from_columns(column, n_classes, reviewed) for column in given)
    labels = Labels(
        classes=tuple("abc"[:n_classes]),
        tasks=tasks,
        findings=tuple(f"finding {i}" for i in range(n_tasks)) if n_tasks > 1 else (),
        readers=tuple(f"reader {i}" for i in range(tasks[0].n_readers)) if tasks[0].n_readers > 1 else (),
    )
    if probabilities is None:
        probabilities = 0.94 * np.eye(n_classes)[truth] + 0.06 / n_classes
    audits = tuple(task_audit(task, np.array(probabilities), transition) for task in tasks)
    audit = Audit(np.arange(n).astype(str), labels, audits)
    return Toy(ArrayPixels(array.clip(0, 255).astype(np.uint8)), truth, labels, audit)


def without_signal(problem):
    """The same problem after an audit that found nothing to go by."""
    tasks = []
    for evidence, task in zip(problem.labels.tasks, problem.audit.tasks, strict=True):
        posterior = np.eye(evidence.n_classes)[evidence.best]
        shares = posterior.mean(axis=0)
        blank = {"transitions": task.transitions * np.nan, "noise_rate": None, "prevalence": shares}
        tasks.append(replace(task, probabilities=0 * posterior + shares, posterior=posterior, **blank))
    return replace(problem, audit=replace(problem.audit, tasks=tuple(tasks)))


def same_weights(first, second):
    others = second.state_dict()
    return all(torch.equal(value, others[name]) for name, value in first.state_dict().items())


def awkward_toy():
    """An odd number of images, some unlabelled, and enough reviews for a learned mentor."""
    rows = np.arange(37)
    given = np.where(rows % 9 == 8, MISSING, np.where(rows % 7 == 0, 1 - rows % 2, rows % 2))
    reviewed = np.where((rows < 7) | (rows % 7 == 0), rows % 2, MISSING)
    given[[11, 13, 19, 22]] ^= 1
    return toy(37, given=given, reviewed=reviewed)
