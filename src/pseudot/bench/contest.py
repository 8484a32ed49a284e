"""Running one contender on one noisy data set."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pseudot.bench.corruption import Noise
from pseudot.bench.material import Material
from pseudot.bench.peers import PEERS, Outcome, TunedProbe
from pseudot.bench.suite import AUDIT, Contender
from pseudot.data.dataset import Dataset
from pseudot.labels import MISSING
from pseudot.noise.operating_point import balanced_weights
from pseudot.results import Audit
from pseudot.scores.queue import review_queue
from pseudot.workflows.auditing import audit_dataset
from pseudot.workflows.recipe import Recipe


@dataclass(eq=False)
class Contest:
    """One draw of the noise, which all contenders meet alike."""

    material: Material
    noise: Noise
    seed: int

    @cached_property
    def dataset(self) -> Dataset:
        return self.material.with_noise(self.noise, self.seed)

    @property
    def given(self) -> np.ndarray:
        return self.dataset.labels.tasks[0].given

    @cached_property
    def probe(self) -> TunedProbe:
        return TunedProbe(self.material.components[0], self.given, self.dataset.groups, self.seed)

    def reviewed_rows(self, contender: Contender) -> np.ndarray:
        if contender.review == "pseudot":
            audit = audit_dataset(self.dataset, self.material.embeddings, self.seed).audit
            return review_queue(audit, np.zeros(len(self.given), dtype=bool), contender.budget, self.seed).row
        if contender.review == "cleanlab":
            suspicion = PEERS["cleanlab"](self.probe, self.material.components[1], self.dataset).suspicion
            return np.argsort(-np.asarray(suspicion), kind="stable")[: contender.budget]
        count = contender.budget if contender.review else 0
        return np.random.default_rng([self.seed, 1]).permutation(len(self.given))[:count]

    def run(self, contender: Contender, reviewed_rows: np.ndarray) -> Outcome:
        material = self.material
        if contender.name in PEERS:
            return PEERS[contender.name](self.probe, material.components[1], self.dataset)
        reviewed = np.full(len(self.given), MISSING)
        reviewed[reviewed_rows] = material.truth[reviewed_rows]
        labels = self.dataset.labels
        dataset = replace(
            self.dataset, labels=replace(labels, tasks=(replace(labels.tasks[0], reviewed=reviewed),))
        )
        audited = audit_dataset(dataset, material.embeddings, self.seed)
        if contender.name == AUDIT:
            probabilities = audited.auditor.probabilities(material.test_embeddings)[:, 0]
            weights = balanced_weights(audited.audit.tasks[0].prevalence, len(dataset))
            return _with_findings(
                Outcome(probabilities, (probabilities * weights).argmax(axis=1)), audited.audit
            )

        from pseudot.model.devices import choose_device
        from pseudot.model.saved import classifier_from
        from pseudot.workflows.fitting import fit_classifier

        told = {"noise_rate": np.mean(self.given != material.truth)} if contender.oracle else {}
        backbone, device = material.networks.backbone, choose_device(material.device)
        recipe = Recipe.of(
            contender.name, contender.settings | told, backbone=backbone, size=material.size, seed=self.seed
        )
        trained = fit_classifier(dataset, audited, recipe, device)
        fitted, classifier = trained.fitted, classifier_from(trained.fitted.network, trained.card, device)
        probabilities = classifier.probabilities(material.test.pixels)
        outcome = Outcome(
            probabilities[:, 0],
            classifier.decide(probabilities)[:, 0],
            transition=None if fitted.transitions is None else fitted.transitions[0, 0],
            parameters=fitted.parameters,
        )
        # Other methods leave the audit's list as it was, and earn no credit for it.
        return outcome if fitted.probabilities is None else _with_findings(outcome, trained.audit)


def _with_findings(outcome: Outcome, audit: Audit) -> Outcome:
    task = audit.tasks[0]
    if not task.has_signal:
        return replace(outcome, suspicion=np.zeros(len(task.flagged)), flagged=task.flagged)
    found = {"suspicion": task.p_wrong, "flagged": task.flagged, "transition": task.transitions[0]}
    return replace(outcome, **found, consensus=task.posterior.argmax(axis=1), audit=audit)
