"""`pseudot train`: the audit, and a classifier that is right in spite of the labels."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import pandas as pd
import torch

from pseudot import run_files
from pseudot.data.dataset import Dataset, Loaded, load
from pseudot.data.separation import separate
from pseudot.errors import PseudotError, require_at_least
from pseudot.methods.registry import DEFAULT_METHOD, method_info
from pseudot.methods.transition_table import given_transitions
from pseudot.model.backbones import create_backbone, require_known_backbone
from pseudot.model.classifier import Classifier
from pseudot.model.classifier import load as load_model
from pseudot.model.devices import choose_device
from pseudot.model.embedding_cache import DEFAULT_EMBEDDER, DEFAULT_EMBEDDER_SIZE, EmbedderChoice, embed
from pseudot.model.memory import release_freed_memory
from pseudot.model.saved import classifier_from, save_model
from pseudot.progress import say
from pseudot.results import Audit
from pseudot.scores.sheet import Scores
from pseudot.training import distributed
from pseudot.workflows import run_folder
from pseudot.workflows.auditing import Audited, audit_dataset
from pseudot.workflows.evaluate import score_dataset
from pseudot.workflows.fitting import fit_classifier, require_trainable
from pseudot.workflows.keywords import DataKeywords, data_options
from pseudot.workflows.pages import TrainingSummary
from pseudot.workflows.recipe import DEFAULT_BACKBONE, Recipe
from pseudot.workflows.record import describe_audit, describe_input, require_same_run
from pseudot.workflows.reviewing import ReviewChoice, write_findings


@dataclass(frozen=True, eq=False)
class Run:
    """A finished training. `test` holds the scores on the test set, if there was one."""

    path: Path
    audit: Audit
    history: list[dict[str, Any]] = field(repr=False)
    test: Scores | None

    @cached_property
    def model(self) -> Classifier:
        return load_model(self.path)

    @property
    def issues(self) -> pd.DataFrame:
        return self.audit.issues

    @property
    def transition(self) -> pd.DataFrame:
        return self.audit.transition

    def __fspath__(self) -> str:
        return str(self.path)


def train(
    data: Path | str,
    *,
    out: Path | str,
    method: str = DEFAULT_METHOD,
    test: Path | str | None = None,
    backbone: str = DEFAULT_BACKBONE,
    weights: Path | str | None = None,
    embedder: str = DEFAULT_EMBEDDER,
    embedder_weights: Path | str | None = None,
    embedder_size: int = DEFAULT_EMBEDDER_SIZE,
    size: int | None = None,
    epochs: int | None = None,
    settings: Mapping[str, object] | None = None,
    sensitivity: float | None = None,
    seed: int = 0,
    device: str = "auto",
    resume: bool = False,
    review_budget: int = 300,
    label_studio: bool = False,
    **keywords: Unpack[DataKeywords],
) -> Run:
    """Audit `data`, train on it, and write the run folder `out`. `settings` are the method's own."""
    options, run = data_options(keywords), Path(out).expanduser()
    require_at_least(0, review_budget=review_budget)
    settings = {**(settings or {}), **({} if epochs is None else {"epochs": epochs})}
    recipe = Recipe.of(
        method, settings, backbone=backbone, weights=weights, size=size, seed=seed, sensitivity=sensitivity
    )
    choice = EmbedderChoice.of(embedder, embedder_size, embedder_weights)
    for name in (backbone, embedder):
        require_known_backbone(name)
    chosen = choose_device(device)

    with distributed.process_group(chosen), ExitStack() as held:
        distributed.on_first(lambda: held.enter_context(run_folder.claim(run, resume=resume)))
        loaded = load(data, options, size=recipe.size, test=test)
        dataset = loaded.train
        _require_usable(recipe, loaded)
        apart = separate(loaded)
        if apart.remark:
            say(apart.remark)
        described = {**recipe.to_dict(), "embedder": choice.to_dict(), "withheld": int(apart.withheld.sum())}
        record = describe_input("train", data, test, options, dataset, described)
        if resume:
            distributed.on_first(lambda: _require_resumable(run, record))

        audited = _audit_together(dataset, choice, chosen, seed)
        release_freed_memory()
        distributed.on_first(lambda: run_files.write_record(run, record))
        checkpoint = run / run_files.CHECKPOINT
        trained = fit_classifier(
            dataset, audited, recipe, chosen, withheld=apart.withheld, checkpoint=checkpoint, resume=resume
        )
        card, history = replace(trained.card, positive=options.positive), trained.fitted.history

        def finish() -> Scores | None:
            network = trained.fitted.network
            scores = (
                None
                if apart.test is None
                else score_dataset(classifier_from(network, card, chosen), apart.test)
            )
            review = ReviewChoice(review_budget, label_studio, seed)
            summary = TrainingSummary(method, backbone, history)
            with run_folder.staging(run) as folder:
                write_findings(folder, loaded, trained.audit, audited.components, review, summary, scores)
                save_model(folder / run_files.MODEL, network, card)
            results = {
                "history": history,
                "augmentation": trained.fitted.augmentation,
                "decision_weights": card.decision_weights,
                "audit": describe_audit(trained.audit),
                "test": scores and scores.to_dict(),
            }
            run_files.write_record(run, {**record, **results, "finished": True})
            checkpoint.unlink(missing_ok=True)
            return scores

        return Run(run, trained.audit, history, distributed.on_first(finish))


def _require_usable(recipe: Recipe, loaded: Loaded) -> None:
    """Everything that can fail for a reason of the user's fails before the long work."""
    labels = loaded.train.labels
    method_info(recipe.method).require_support(labels)
    require_trainable(recipe, labels)
    given_transitions(recipe.settings, labels)
    with torch.random.fork_rng(devices=[]):
        size = max(loaded.train.pixels.size, recipe.settings.min_size)
        create_backbone(recipe.backbone, size=size, weights=recipe.weights)


def _require_resumable(run: Path, record: dict[str, Any]) -> None:
    if not (run / run_files.RECORD).exists():
        return
    stored = run_files.read_record(run)
    require_same_run(stored, record, run)
    if stored["finished"]:
        raise PseudotError(f"{run} is already finished, so there is nothing to resume.")


def _audit_together(dataset: Dataset, choice: EmbedderChoice, device: torch.device, seed: int) -> Audited:
    """Each process embeds its share of the images, and the first audits them all."""
    embeddings = embed(dataset.pixels.take(distributed.share(len(dataset))), choice, str(device))
    if distributed.world_size() > 1:
        embeddings = distributed.gather(torch.from_numpy(embeddings).to(device), len(dataset)).cpu().numpy()
    return distributed.on_first(lambda: audit_dataset(dataset, embeddings, seed))
