"""`pseudot bench`: run the trials that have no result yet. Several processes may share one --out."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from pseudot.bench.contest import Contest
from pseudot.bench.corruption import parse_noise
from pseudot.bench.material import Material
from pseudot.bench.measures import AMOUNTS, SHARES, measure, metered
from pseudot.bench.peers import PEERS
from pseudot.bench.suite import Experiment, Trial, read_suite
from pseudot.bench.tables import write_tables
from pseudot.errors import PseudotError, listing
from pseudot.files import write_csv
from pseudot.methods.registry import METHODS
from pseudot.model.devices import choose_device
from pseudot.model.memory import release_freed_memory
from pseudot.progress import say

_KEYS = ("data", "noise", "method", "seed", "key", "device")


def bench(
    suite: Path | str,
    *,
    data: Path | str,
    out: Path | str,
    only: Sequence[str] = (),
    seed: Sequence[int] = (),
    device: str = "auto",
) -> list[str]:
    """Write results.csv, tables.md and a plot for each experiment. Returns the lines to print."""
    experiments, out = read_suite(suite), Path(out).expanduser()
    names = [experiment.name for experiment, _ in experiments]
    if unknown := [name for name in only if name not in names]:
        raise PseudotError(f"The suite has no experiment '{unknown[0]}'. It has: {listing(names, 30)}.")
    chosen = [pair for pair in experiments if not only or pair[0].name in only]
    trials = list({trial.key: trial for _, listed in chosen for trial in listed}.values())
    trials = [trial for trial in trials if not seed or trial.seed in seed]
    arena = _Arena(Path(data).expanduser(), device)
    _require_runnable(chosen, arena.root)
    if not (out / "results.csv").exists() and any(out.glob("[!.]*")):
        raise PseudotError(f"--out {out} is not empty, and holds no results.csv. Give a new folder.")
    (out / ".locks").mkdir(parents=True, exist_ok=True)
    table_lock = FileLock(out / ".locks" / "results")

    for number, trial in enumerate(trials, 1):
        try:
            with FileLock(out / ".locks" / trial.key, blocking=False):
                if trial.key in set(_read_results(out)["key"]):
                    continue
                names = [trial.data_name, trial.noise, trial.contender.title]
                say(f"Trial {number} of {len(trials)}: {', '.join(names)}, seed {trial.seed}")
                names += [str(trial.seed), trial.key, choose_device(device).type]
                row = {**dict(zip(_KEYS, names, strict=True)), **arena.run(trial)}
                with table_lock:
                    rows = [*_read_results(out).to_dict("records"), row]
                    write_csv(out / "results.csv", pd.DataFrame(rows, columns=[*_KEYS, *SHARES, *AMOUNTS]))
        except Timeout:
            continue  # Another process is on it.
    with table_lock:
        write_tables(out, experiments, _read_results(out))
    return [f"The rows are in {out / 'results.csv'}. Next, open {out / 'tables.md'}."]


class _Arena:
    """Keeps the data of the last trial, which the next one mostly needs again."""

    def __init__(self, root: Path, device: str) -> None:
        self.root, self.device = root, device
        self.material_key: object = None
        self.contest_key: object = None

    def run(self, trial: Trial) -> dict[str, float]:
        method = METHODS.get(trial.contender.name)
        if self.material_key != (key := (trial.data, trial.size, trial.networks)):
            self.material_key, self.contest_key = key, None
            self.material = Material(trial.data, self.root, trial.size, trial.networks, self.device)
        if self.contest_key != (trial.noise, trial.seed):
            self.contest_key = trial.noise, trial.seed
            self.contest = Contest(self.material, parse_noise(trial.noise), trial.seed)
        # What all contenders share stays out of their time: embedding, the noise, and a reviewer's work.
        _ = self.contest.dataset, self.material.embeddings, method or self.material.components
        reviewed = self.contest.reviewed_rows(trial.contender)
        tuning = self.contest.probe.seconds if trial.contender.name in PEERS else 0
        release_freed_memory()
        with metered() as costs:
            outcome = self.contest.run(trial.contender, reviewed)
        return measure(outcome, self.contest, reviewed) | costs | {"seconds": costs["seconds"] + tuning}


def _read_results(out: Path) -> pd.DataFrame:
    if not (out / "results.csv").exists():
        return pd.DataFrame(columns=[*_KEYS, *SHARES, *AMOUNTS])
    results = pd.read_csv(out / "results.csv", dtype=dict.fromkeys(_KEYS, str), encoding="utf-8")
    if "key" not in results:
        raise PseudotError(f"{out / 'results.csv'} is not from `pseudot bench`. Choose another --out.")
    return results


def _require_runnable(chosen: list[tuple[Experiment, list[Trial]]], root: Path) -> None:
    for experiment, trials in chosen:
        if unknown := [name for name in experiment.scores if name not in (*SHARES, *AMOUNTS)]:
            raise PseudotError(
                f"Unknown score '{unknown[0]}'. Choose from: {listing((*SHARES, *AMOUNTS), 30)}."
            )
        for trial in trials:
            for part in filter(None, (trial.data.train, trial.data.test)):
                if not (root / part).exists():
                    raise PseudotError(
                        f"The experiment '{experiment.name}' needs {root / part}, which is missing."
                    )
            contender = trial.contender
            needs_cleanlab = (
                contender.name.startswith(("cleanlab", "crowdlab")) or contender.review == "cleanlab"
            )
            if needs_cleanlab and importlib.util.find_spec("cleanlab") is None:
                raise PseudotError('This suite needs cleanlab. In the checkout, run: pip install ".[bench]"')
