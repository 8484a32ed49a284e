"""The figures that sum up the `quality` suite, for `audit` and for the default `train`.

python benchmarks/targets.py benchmarks/results/quality/results.csv
"""

import sys

import pandas as pd

PROBES = ["cleanlab", "probe", "probe-agreement"]
PEERS = {"audit": PROBES, "pseudo-t+": [*PROBES, "agreement"]}


def figures(runs: pd.DataFrame, ours: str) -> dict[str, float]:
    """Over the rows of the suite that have a result for `ours`."""
    means = runs.groupby(["data", "noise", "method"]).mean(numeric_only=True).unstack()
    means = means[means["balanced_accuracy", ours].notna()]
    noise = means.index.get_level_values("noise")
    clean, noisy = means[noise == "none"].droplevel("noise"), means[noise != "none"]
    by_class = means[noise.str.match("symmetric|one-sided|text-mined")]

    accuracy = means["balanced_accuracy"]
    peers = [name for name in PEERS[ours] if name in accuracy]
    lost = noisy["balanced_accuracy"].rsub(clean["balanced_accuracy", ours], axis=0, level="data")
    against_ce = clean["balanced_accuracy", ours] - clean["balanced_accuracy"].get("ce", float("nan"))
    missed, own = 1 - noisy["average_precision"], runs[runs["method"] == ours]
    f1 = runs[runs["noise"] != "none"].pivot(index=["data", "noise", "seed"], columns="method", values="f1")
    return {
        "accuracy lost": lost[ours].mean(),
        "accuracy lost: best peer": lost[peers].min(axis=1).mean(),
        "accuracy lost: best peer on frozen embeddings": lost[PROBES].min(axis=1).mean(),
        "accuracy lost: balanced probe": lost["probe-balanced"].mean(),
        "worst row against the best peer": (accuracy[ours] - accuracy[peers].max(axis=1)).min(),
        "worst clean row against ce": against_ce.min() if ours != "audit" else float("nan"),
        "1 - AP": missed[ours].mean(),
        "1 - AP: cleanlab": missed["cleanlab"].mean(),
        "1 - AP: cleanlab's better ranking": missed[["cleanlab", "cleanlab-adjusted"]].min(axis=1).mean(),
        "worst F1 against cleanlab": (f1[ours] - f1["cleanlab"]).groupby(["data", "noise"]).mean().min(),
        "T error": by_class["t_error", ours].mean(),
        "T error: cleanlab": by_class["t_error", "cleanlab"].mean(),
        "p_wrong calibration error: mean": by_class["p_wrong_calibration_error", ours].mean(),
        "p_wrong calibration error: worst": by_class["p_wrong_calibration_error", ours].max(),
        "prediction calibration error: mean": by_class["calibration_error", ours].mean(),
        "prediction calibration error: worst": by_class["calibration_error", ours].max(),
        "clean labels called likely wrong": clean["likely_wrong", ours].mean(),
        "clean labels flagged": clean["flagged", ours].mean(),
        "clean labels flagged: cleanlab": clean["flagged", "cleanlab"].mean(),
        "noise range holds": own["rate_covered"].mean(),
        "noise range width": (own["rate_high"] - own["rate_low"]).mean(),
        "score interval holds": own["score_covered"].mean(),
        "score interval width": (own["score_high"] - own["score_low"]).mean(),
    }


def main() -> None:
    runs = pd.read_csv(sys.argv[1])
    runs = runs[~runs["noise"].str.contains("+", regex=False)]
    table = {ours: figures(runs, ours) for ours in PEERS if ours in set(runs["method"])}
    print((100 * pd.DataFrame(table)).round(1).to_string(na_rep=""))


if __name__ == "__main__":
    main()
