"""`pseudot audit`: which labels are wrong, and in what pattern."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from pseudot import run_files
from pseudot.data.dataset import Dataset, load
from pseudot.data.layout import layout_maps
from pseudot.data.pixels import Pixels
from pseudot.errors import require_at_least
from pseudot.model.embedding_cache import DEFAULT_EMBEDDER, DEFAULT_EMBEDDER_SIZE, EmbedderChoice, embed
from pseudot.noise.auditor import Auditor, FittedNoise, fit_auditor
from pseudot.results import Audit
from pseudot.workflows import run_folder
from pseudot.workflows.keywords import DataKeywords, data_options
from pseudot.workflows.record import describe_audit, describe_input
from pseudot.workflows.reviewing import ReviewChoice, write_findings


@dataclass(frozen=True, eq=False)
class Audited:
    audit: Audit
    auditor: Auditor
    noise: FittedNoise
    components: np.ndarray


def audit_dataset(dataset: Dataset, embeddings: np.ndarray, seed: int) -> Audited:
    auditor, noise, components = fit_auditor(embeddings, dataset.labels, dataset.groups, seed)
    found = noise.audit(dataset.names)
    # The embedder hardly tells left from right. Where it sees little, the plain layout may see more.
    if unclear := [n for n, task in enumerate(found.tasks) if task.weak_signal or not task.has_signal]:
        labels = replace(dataset.labels, tasks=tuple(dataset.labels.tasks[n] for n in unclear))
        by_layout = fit_auditor(_layout_features(dataset.pixels), labels, dataset.groups, seed)[1]
        if (better := noise.or_far_better(by_layout, unclear)).fits != noise.fits:
            noise, found = better, better.audit(dataset.names)
    return Audited(found, auditor, noise, components)


def _layout_features(pixels: Pixels) -> np.ndarray:
    """Each cell against the rest of its image, so that brightness and stain do not drown the layout."""
    maps = np.concatenate([layout_maps(pixels[start : start + 32]) for start in range(0, len(pixels), 32)])
    return (maps - maps.mean(axis=(2, 3), keepdims=True)).reshape(len(maps), -1)


def audit(
    data: Path | str,
    *,
    out: Path | str | None = None,
    test: Path | str | None = None,
    embedder: str = DEFAULT_EMBEDDER,
    embedder_weights: Path | str | None = None,
    embedder_size: int = DEFAULT_EMBEDDER_SIZE,
    size: int | None = None,
    seed: int = 0,
    device: str = "auto",
    review_budget: int = 300,
    label_studio: bool = False,
    **keywords: Unpack[DataKeywords],
) -> Audit:
    """Find the wrong labels in `data`. With `out`, also write a run folder. `test` is checked for leaks."""
    options = data_options(keywords)
    require_at_least(0, seed=seed, review_budget=review_budget)
    choice = EmbedderChoice.of(embedder, embedder_size, embedder_weights)
    run = None if out is None else Path(out).expanduser()
    with nullcontext() if run is None else run_folder.claim(run):
        loaded = load(data, options, size=size, test=test)
        audited = audit_dataset(loaded.train, embed(loaded.train.pixels, choice, device), seed)
        if run is not None:
            review = ReviewChoice(review_budget, label_studio, seed)
            settings = {"seed": seed, "embedder": choice.to_dict()}
            record = describe_input("audit", data, test, options, loaded.train, settings)
            with run_folder.staging(run) as folder:
                write_findings(folder, loaded, audited.audit, audited.components, review)
            run_files.write_record(run, {**record, "finished": True, "audit": describe_audit(audited.audit)})
    return audited.audit
