"""Result rows → tables of mean (std) over seeds, and plots."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from pseudot.bench.measures import SHARES
from pseudot.bench.suite import Experiment, Trial
from pseudot.files import atomic_path, write_text


def write_tables(out: Path, experiments: list[tuple[Experiment, list[Trial]]], results: pd.DataFrame) -> None:
    lines = ["# Results", "", "Mean (standard deviation) over seeds. Shares are in percent."]
    for experiment, trials in experiments:
        asked = [(trial.key, f"{trial.data_name}, {trial.noise}", trial.contender.title) for trial in trials]
        rows = pd.DataFrame(asked, columns=["key", "row", "column"]).merge(results, on="key")
        if rows.empty:
            continue
        lines += ["", f"## {experiment.name}", "", f"{len(rows)} of {len(trials)} runs are done."]
        for index, name in enumerate(experiment.scores):
            values = rows[name].astype(float) * (100 if name in SHARES else 1)
            cells = values.groupby([rows["row"], rows["column"]], sort=False).agg(["mean", "std"])
            if (cells := cells.dropna(subset="mean")).empty:
                continue
            mean, deviation = (_spread(cells[part], rows) for part in ("mean", "std"))
            lines += ["", f"### {name}", "", *_markdown(mean, deviation)]
            if index == 0:
                picture = re.sub(r"\W+", "-", experiment.name.lower()).strip("-") + ".png"
                _plot(out / picture, f"{experiment.name}: {name}", mean, deviation)
    write_text(out / "tables.md", "\n".join(lines) + "\n")


def _spread(cells: pd.Series, rows: pd.DataFrame) -> pd.DataFrame:
    """As a table, in the order of the suite."""
    table = cells.unstack()
    return table.loc[
        [name for name in rows["row"].unique() if name in table.index],
        [name for name in rows["column"].unique() if name in table.columns],
    ]


def _markdown(mean: pd.DataFrame, deviation: pd.DataFrame) -> list[str]:
    def cell(value: float, spread: float) -> str:
        return "" if np.isnan(value) else f"{value:,.1f}" + ("" if np.isnan(spread) else f" ({spread:,.1f})")

    body = [[name, *map(cell, mean.loc[name], deviation.loc[name])] for name in mean.index]
    table = [["data, noise", *mean.columns], ["---"] * (mean.shape[1] + 1), *body]
    return ["| " + " | ".join(text.replace("|", r"\|") for text in row) + " |" for row in table]


def _plot(path: Path, title: str, mean: pd.DataFrame, deviation: pd.DataFrame) -> None:
    figure = Figure(figsize=(9, 1.5 + len(mean) * (0.25 + 0.09 * mean.shape[1])), layout="constrained")
    axes = figure.subplots()
    colours = colormaps["tab10" if mean.shape[1] <= 10 else "tab20"]
    for index, name in enumerate(mean.columns):
        places = np.arange(len(mean)) + 0.7 * ((index + 0.5) / mean.shape[1] - 0.5)
        spread = deviation[name].fillna(0)
        axes.errorbar(mean[name], places, xerr=spread, fmt="o", color=colours(index), label=name)
    axes.set_yticks(range(len(mean)), mean.index)
    axes.set(title=title, ylim=(len(mean) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    for row in range(1, len(mean), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
    figure.legend(loc="outside right upper", frameon=False)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=110)
