"""What format 1 stored must open in every later release. Never regenerate these files."""

import json
import lzma
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from drawn_sets import AUDIT, TRAIN, write_set

import pseudot
from pseudot.run_files import read_record

HERE = Path(__file__).parent


@pytest.fixture
def run(tmp_path):
    run = shutil.copytree(HERE / "format1", tmp_path / "run")
    model = HERE.parent / "model" / "format1" / "model.safetensors.xz"
    (run / "model.safetensors").write_bytes(lzma.decompress(model.read_bytes()))
    write_set(run, n=30)
    record = json.loads((run / "run.json").read_bytes())
    record["data"]["source"] = str(run / "labels.csv")
    (run / "run.json").write_text(json.dumps(record), encoding="utf-8")
    return run


def test_the_run_folder_opens(run):
    assert list(pseudot.load(run).classes) == read_record(run)["classes"] == ["benign", "malignant"]


def test_the_corrections_apply_to_the_runs_table(run, tmp_path):
    pseudot.relabel(run, corrections=[run / "corrections.csv"], out=tmp_path / "fixed.csv")
    expected = pd.read_csv(run / "labels.csv").drop(index=3).reset_index(drop=True)
    expected.loc[0, "label"] = "malignant"
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "fixed.csv"), expected)


def test_the_corrections_are_trusted_by_an_audit(run):
    issues = pseudot.audit(run / "labels.csv", corrections=run / "corrections.csv", **AUDIT).issues
    reviewed = issues.query("reviewed").set_index("image")["p_wrong"]
    assert (len(issues), reviewed.to_dict()) == (29, {"train/000.png": 1, "train/001.png": 0})


def test_the_transition_table_corrects_a_loss(run, tmp_path):
    options = {"method": "forward", "epochs": 1, "settings": {"transition": run / "transition.csv"}, **TRAIN}
    history = pseudot.train(run / "labels.csv", out=tmp_path / "new", **options).history
    np.testing.assert_allclose(
        history[0]["transition"], pd.read_csv(run / "transition.csv").iloc[:, 1:], atol=1e-5
    )


def test_a_newer_format_is_refused(run, tmp_path):
    (run / "run.json").write_bytes(b'{"format": 2}')
    with pytest.raises(pseudot.PseudotError, match=r"has format 2.*Upgrade"):
        pseudot.relabel(run, corrections=[run / "corrections.csv"], out=tmp_path / "fixed.csv")
