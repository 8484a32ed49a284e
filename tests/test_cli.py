import json
import re
import subprocess
import sys

import pandas as pd
import pytest
from drawn_sets import TINY, TRAIN_ARGUMENTS, write_set

from pseudot.cli import main
from pseudot.methods.registry import METHODS
from pseudot.run_files import read_record


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds train.csv. Returns the exit code, the output and errors."""
    write_set(tmp_path)
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["pseudot", *line.split(), *more])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


def test_from_check_to_relabel(cli, tmp_path):
    checks = json.loads(cli("check train.csv --json")[1])
    assert (checks["images"], sum(checks["classes"].values()), checks["unreadable"]) == (120, 120, [])
    code, out, _ = cli("train train.csv --out run --epochs 12 --label-studio", *TRAIN_ARGUMENTS)
    assert code == 0 and "of 120 labels are wrong" in out and "report.html" in out
    assert (tmp_path / "run" / "label-studio-tasks.json").is_file()
    assert json.loads(cli("evaluate run train.csv --label-column truth --json")[1])["accuracy"] > 0.9
    assert cli("predict run train/000.png train/001.png --out p.csv")[0] == 0
    table = pd.read_csv("train.csv")
    assert pd.read_csv("p.csv")["predicted"].tolist() == table["truth"][:2].tolist()
    table[["image", "truth"]].rename(columns={"truth": "label"}).to_csv("reviewed.csv", index=False)
    assert cli("relabel run --corrections reviewed.csv --out fixed.csv")[0] == 0
    assert pd.read_csv("fixed.csv")["label"].tolist() == table["truth"].tolist()


def test_the_command_line_overrides_the_config_file(cli, tmp_path):
    config = 'method = "sce"\nlabel-column = "truth"\nepochs = 5\n[settings]\nlr = 0.5\nbatch-size = 60\n'
    (tmp_path / "c.toml").write_text(config, encoding="utf-8")
    assert cli("train train.csv --out run --config c.toml --epochs 1 --set lr=0.01", *TRAIN_ARGUMENTS)[0] == 0
    record = read_record("run")
    assert [record["settings"][key] for key in ("method", "epochs", "lr", "batch_size")] == [
        "sce",
        1,
        0.01,
        60,
    ]
    assert record["data"]["options"]["label_column"] == ["truth"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train gone.csv --out run", "gone.csv"),
        ("train empty --out run", "empty"),
        ("train one.csv --out run", "one class"),
        ("train train.csv --out run --method co-teach", "Did you mean 'co-teaching'"),
        ("train train.csv --out run --backbone resnet19", "Unknown backbone 'resnet19'"),
        ("audit train.csv --out run --embedder dino", "Unknown backbone 'dino'"),
        ("train train.csv --out run --weights gone.pt", "gone.pt"),
        ("train train.csv --out run --epochs 0", "epochs"),
        ("train train.csv --out run --set lr", "NAME=VALUE"),
        ("train train.csv --out run --device tpu", "no device 'tpu'"),
        ("train train.csv --out run --sensitivity 95", "between 0 and 1"),
        ("train train.csv --out run --config bad.toml", "epoch"),
        ("train train.csv --out old", "already holds a run"),
        ("audit train.csv --out train", "not empty"),
        ("audit train.csv --out train.csv", "is a file"),
        ("audit train.csv --out train.csv/run", "train.csv"),
        ("predict old train --out p.csv", "no model"),
        ("bench nothing --data . --out run", "No suite 'nothing'"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(cli, tmp_path, line, cause):
    (tmp_path / "empty").mkdir()
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "run.json").write_bytes(b'{"format": 1, "finished": true}')
    (tmp_path / "bad.toml").write_bytes(b"epoch = 3")
    pd.read_csv("train.csv").query("label == 'red'").to_csv("one.csv", index=False)

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = contents()
    code, out, errors = cli(line)
    assert (code, out, errors.count("Error: ")) == (2, "", 1)
    assert cause in errors.partition("Error: ")[2]
    assert contents() == before


def test_clearing_the_cache_spares_other_files(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PSEUDOT_CACHE", str(tmp_path))
    cli(f"audit train.csv --out run --embedder {TINY} --embedder-size 32")
    assert list(tmp_path.glob("embeddings/*/*.npz"))
    assert cli("cache --clear")[0] == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run", "train", "train.csv"]


@pytest.mark.parametrize(
    "line", ["--help", "methods", "train x --out y --metod ce", "train x --out y --set a=1"]
)
def test_help_and_typos_do_not_import_torch(line):
    command = [sys.executable, "-X", "importtime", "-m", "pseudot", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == (2 if line.startswith("train") else 0)
    assert not re.search(r"\| +(torch|sklearn)$", done.stderr, re.MULTILINE)
    assert line != "methods" or all(f"\n{name}" in f"\n{done.stdout}" for name in METHODS)


def test_the_demo_catches_its_wrong_labels(cli, tmp_path):
    code, out, _ = cli("demo")
    made, caught, false = map(int, re.search(r"made (\d+) .* caught (\d+) .* flagged (\d+)", out).groups())
    assert code == 0 and "drawn" in out
    assert caught > 0.9 * made > 90 and false < 0.15 * made
    assert read_record(tmp_path / "pseudot-demo")["test"]["balanced_accuracy"] > 0.9
