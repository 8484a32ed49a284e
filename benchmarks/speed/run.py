"""Time pseudot beside each baseline. Every timing has a fresh process and an empty cache.

python benchmarks/speed/run.py DATA [CASE ...]    # DATA holds pcam/ and isic/
"""

import json
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import baselines
import numpy as np
import ours
import pandas as pd
from PIL import Image

import pseudot
from pseudot.noise.simulate import corrupt, one_sided

Row = tuple[str, float, float]
PAPER_EPOCHS = 50


def timed(work: Callable[..., float | None], *arguments: Any) -> float:
    """The seconds that `work` reports, or else those of its whole process."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["PSEUDOT_CACHE"] = cache
        started = time.perf_counter()
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds = pool.submit(work, *arguments).result()
        elapsed = time.perf_counter() - started
    del os.environ["PSEUDOT_CACHE"]
    return seconds or elapsed


def tiles(data: Path, scratch: Path, count: int) -> Path:
    """Class folders of `count` tiles, with repeats beyond those that there are."""
    folder = scratch / f"tiles-{count}"
    if not folder.exists():
        rows = (data / "pcam" / "train.csv").read_text(encoding="utf-8").split()[1:]
        for number in range(count):
            name, label = rows[number % len(rows)].split(",")
            (folder / label).mkdir(parents=True, exist_ok=True)
            shutil.copy(data / "pcam" / "train" / f"{name}.jpg", folder / label / f"{number}.jpg")
    return folder


def check(data: Path, scratch: Path) -> Iterator[Row]:
    large = scratch / "large"
    for number, path in enumerate(sorted((data / "isic" / "train").glob("*/*"))[:40]):
        (large / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.open(path).resize((4000, 3000)).save(large / "ab"[number % 2] / f"{number}.jpg", quality=92)
    for name, folder, size in (("6,200 tiles", tiles(data, scratch, 6200), 96), ("40 × 12 MP", large, 224)):
        yield f"check, {name}", timed(baselines.pillow_loop, folder, size), timed(ours.check, folder, size)


def epoch(data: Path, scratch: Path) -> Iterator[Row]:
    import torch

    for size, count in ((96, 6144), (224, 6144)) if torch.cuda.is_available() else ((96, 512), (224, 128)):
        folder = tiles(data, scratch, count)
        yield (
            f"epoch, {count} × {size} px",
            timed(baselines.epoch, folder, size),
            timed(ours.epoch, folder, size),
        )


def audit(data: Path, scratch: Path) -> Iterator[Row]:
    folder = tiles(data, scratch, 1500)
    yield "audit, 1,500 tiles", timed(baselines.audit, folder, 112), timed(ours.audit, folder, 112)


def features(data: Path, scratch: Path) -> Iterator[Row]:
    """Ten classes, with the falling spectrum that embeddings have, and a fifth of the labels wrong."""
    rng = np.random.default_rng(0)
    truth, spectrum = rng.integers(10, size=100_000), np.arange(1, 769, dtype=np.float32) ** -0.5
    points = rng.standard_normal((len(truth), 768), dtype=np.float32)
    points += rng.normal(0, 0.25, (10, 768)).astype(np.float32)[truth]
    points = (10 * spectrum * points) @ np.linalg.qr(rng.standard_normal((768, 768), dtype=np.float32))[0]
    labels = np.where(rng.random(len(truth)) < 0.2, (truth + rng.integers(1, 10, len(truth))) % 10, truth)
    seconds = []
    for work in (baselines.cleanlab_on_features, lambda x, y: pseudot.find_label_issues(y, features=x)):
        work(points[:500], labels[:500])  # Imports are not the subject.
        started = time.perf_counter()
        work(points, labels)
        seconds.append(time.perf_counter() - started)
    yield "find_label_issues, 100,000 × 768", *seconds


def predict(data: Path, scratch: Path) -> Iterator[Row]:
    run = pseudot.train(tiles(data, scratch, 128), out=scratch / "model", epochs=1)
    models = {"float32": scratch / "float32.onnx", "int8": scratch / "int8.onnx"}
    for kind, model in models.items():
        pseudot.export(run, out=model, int8=kind == "int8", tolerance=1)
    for count in (1, 2000):
        folder = tiles(data, scratch, count)
        eager = timed(baselines.predict, folder, 96)
        for kind, model in models.items():
            yield f"predict, {count:,} × 96 px, {kind}", eager, timed(ours.predict, model, folder)


def _default_training(source: Path, out: Path, options: dict[str, Path]) -> None:
    pseudot.train(source, out=out, **options)


def train(data: Path, scratch: Path) -> Iterator[Row]:
    """The paper's recipe is timed on 128 images, and scaled to all images and its 50 epochs."""
    per_image = timed(baselines.epoch, tiles(data, scratch, 128), 224) / 128
    table = pd.read_csv(data / "pcam" / "train.csv", dtype=str)
    truth, classes = pd.factorize(table["label"], sort=True)
    given = corrupt(truth, one_sided(2, 0.4), np.random.default_rng(0))
    table.assign(label=classes[given]).to_csv(scratch / "noisy.csv", index=False)
    pcam = {"images": data / "pcam" / "train", "test": data / "pcam" / "test.csv"}
    for name, source, options in (("isic", data / "isic", {}), ("pcam", scratch / "noisy.csv", pcam)):
        seconds = timed(_default_training, source, scratch / name, options)
        record = json.loads((scratch / name / "run.json").read_bytes())
        work = f"train, {name} (balanced accuracy {record['test']['balanced_accuracy']:.1%})"
        yield work, per_image * record["data"]["images"] * PAPER_EPOCHS, seconds


def main() -> None:
    cases = {case.__name__: case for case in (check, epoch, audit, features, predict, train)}
    os.environ["PSEUDOT_QUIET"] = "1"
    print("| Work | Baseline, s | pseudot, s | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[2:] or cases:
            for work, theirs, mine in cases[name](Path(sys.argv[1]), Path(scratch)):
                print(f"| {work} | {theirs:.4g} | {mine:.4g} | {theirs / mine:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
