import json

import numpy as np
import pandas as pd
import pytest
from drawn_sets import AUDIT, TRAIN, write_set

import pseudot
from pseudot import run_files
from pseudot.labels import MISSING
from pseudot.methods.registry import METHODS
from pseudot.model.network import Network
from pseudot.workflows import fitting, reviewing, run_folder


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spots")
    write_set(folder, n=180)
    write_set(folder, "test", n=60, wrong_every=0, seed=1)
    return folder


@pytest.fixture(scope="module")
def run(data):
    return pseudot.train(data / "train.csv", test=data / "test.csv", out=data / "run", epochs=8, **TRAIN)


def test_finds_the_wrong_labels_and_learns_the_true_ones(data, run):
    table = pd.read_csv(data / "train.csv").set_index("image")
    issues = pd.read_csv(run.path / "issues.csv").set_index("image")
    assert list(issues)[:4] == ["label", "suggested", "p_wrong", "flagged"]
    assert len(set(issues.query("flagged").index) ^ set(table.query("label != truth").index)) <= 6
    assert run.test.accuracy > 0.95


def test_the_run_folder_is_whole_and_holds_nothing_else(run):
    files = ["issues.csv", "model.safetensors", "report.html", "review.html", "run.json", "transition.csv"]
    assert sorted(path.name for path in run.path.iterdir()) == files
    record = json.loads((run.path / "run.json").read_bytes())
    assert (record["format"], record["finished"], record["classes"]) == (1, True, ["blue", "red"])
    assert [entry["epoch"] for entry in record["history"]] == list(range(1, 9))
    assert record["test"]["accuracy"] == run.test.accuracy


def test_the_saved_model_scores_as_it_did_in_memory(data, run):
    assert pseudot.evaluate(run, data / "test.csv").to_dict() == run.test.to_dict()


def test_what_is_passed_on_names_no_file(data, run):
    for name in ("report.html", "model.safetensors"):
        content = (run.path / name).read_bytes()
        assert b"000.png" not in content and data.name.encode() not in content


def test_one_seed_gives_one_result_whatever_the_row_order(data, run, tmp_path):
    pd.read_csv(data / "train.csv")[::-1].to_csv(tmp_path / "reversed.csv", index=False)
    again = pseudot.train(tmp_path / "reversed.csv", images=data, out=tmp_path / "run", epochs=8, **TRAIN)
    for name in ("model.safetensors", "issues.csv"):
        assert (again.path / name).read_bytes() == (run.path / name).read_bytes()


def test_the_default_learns_left_against_right(data, tmp_path):
    options = {"label_column": "side", "epochs": 12, "settings": {"lr": 3e-3}, **TRAIN}
    assert (
        pseudot.train(data / "train.csv", test=data / "test.csv", out=tmp_path, **options).test.accuracy > 0.9
    )


def test_findings_with_unknown_cells_share_one_network(data, tmp_path):
    table = pd.read_csv(data / "train.csv")
    findings = {"red": (table["label"] == "red") * 1, "left": (table["side"] == "left") * 1, "never": 0}
    cells = pd.DataFrame({"image": table["image"], **findings})
    cells.loc[:19, "red"] = -1
    cells.to_csv(tmp_path / "findings.csv", index=False)
    run = pseudot.train(tmp_path / "findings.csv", images=data, out=tmp_path / "run", epochs=8, **TRAIN)
    assert len(run.issues) == 3 * 180
    assert run.transition.groupby("finding")["present"].count().to_dict() == {"red": 2, "left": 2, "never": 0}
    red = run.issues.query("finding == 'red'").sort_values("image")
    assert ((red["suggested"] == "present").to_numpy() == (table["truth"] == "red")).mean() > 0.95
    predicted = run.model.predict(data / "train")
    assert ((predicted["p_red"] > 0.5) == (table["truth"] == "red")).mean() > 0.9
    assert not predicted["predicted"].str.contains("never").any()


def test_a_target_sensitivity_is_stored_with_the_model_and_met(data, tmp_path):
    write_set(tmp_path, n=280, seed=3)
    run = pseudot.train(tmp_path / "train.csv", out=tmp_path / "run", epochs=5, sensitivity=0.9, **TRAIN)
    assert run.model.card.thresholds[0] != pytest.approx(run.audit.tasks[0].prevalence[1], abs=1e-3)
    assert pseudot.evaluate(run, data / "test.csv").per_class[1].sensitivity.value >= 0.85


@pytest.mark.parametrize("method", METHODS)
def test_every_method_ships_a_model(data, tmp_path, method):
    run = pseudot.train(data / "train.csv", out=tmp_path, method=method, epochs=2, review_budget=0, **TRAIN)
    assert run_files.read_record(tmp_path)["settings"]["method"] == method
    np.testing.assert_allclose(
        run.model.predict(data / "test")[["p_blue", "p_red"]].sum(axis=1), 1, atol=1e-5
    )


def test_a_full_disk_at_the_end_loses_no_training(data, run, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    options = {"out": tmp_path, "epochs": 8, **TRAIN}
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(reviewing, "write_pages", full)
        pseudot.train(data / "train.csv", **options)
    assert sorted(path.name for path in tmp_path.iterdir()) == [run_files.CHECKPOINT, "run.json"]
    with pytest.raises(pseudot.PseudotError, match="pass --resume"):
        pseudot.train(data / "train.csv", **options)
    with pytest.raises(pseudot.PseudotError, match="seed was 0, is 1"):
        pseudot.train(data / "train.csv", resume=True, seed=1, **options)
    with pytest.raises(pseudot.PseudotError, match="images or labels have changed"):
        pseudot.train(data / "train.csv", resume=True, label_column="truth", **options)
    pseudot.train(data / "train.csv", resume=True, **options)
    assert (tmp_path / "model.safetensors").read_bytes() == (run.path / "model.safetensors").read_bytes()


def test_two_runs_cannot_share_a_folder(data, tmp_path):
    with run_folder.claim(tmp_path), pytest.raises(pseudot.PseudotError, match="Another pseudot run"):
        pseudot.audit(data / "train.csv", out=tmp_path, **AUDIT)


@pytest.mark.parametrize(("shared", "withheld", "scored"), [(7, 7, 67), (100, 0, 60)])
def test_no_image_is_both_trained_on_and_scored(data, tmp_path, monkeypatch, shared, withheld, scored):
    both = pd.concat([pd.read_csv(data / "test.csv"), pd.read_csv(data / "train.csv")[:shared]])
    both.to_csv(tmp_path / "leaky.csv", index=False)
    seen, fit = [], fitting.fit_method
    monkeypatch.setattr(fitting, "fit_method", lambda *a, **k: seen.append(k["labels"].best) or fit(*a, **k))
    options = {"test": tmp_path / "leaky.csv", "test_images": data, "epochs": 1, **TRAIN}
    run = pseudot.train(data / "train.csv", out=tmp_path / "run", **options)
    assert np.flatnonzero(seen[0] == MISSING).tolist() == list(range(withheld))
    assert (run.test.images, len(run.issues)) == (scored, 180)


def test_small_images_are_enlarged_in_training_prediction_and_export(data, tmp_path, monkeypatch):
    sides, enlarge = set(), Network.enlarge
    monkeypatch.setattr(
        Network, "enlarge", lambda *given: sides.add((big := enlarge(*given)).shape[-1]) or big
    )
    options = {**TRAIN, "size": None, "epochs": 4, "review_budget": 0}
    run = pseudot.train(data / "train.csv", test=data / "test.csv", out=tmp_path / "run", **options)
    assert run.model.card.preprocessing.size == 32 and run.test.accuracy > 0.9
    exported = pseudot.export(run, out=tmp_path / "model.onnx").path
    assert pseudot.evaluate(exported, data / "test.csv").accuracy == run.test.accuracy
    assert sides == {run.model.card.min_size} and min(sides) > 32


def test_a_place_that_cannot_be_written_is_named(data):
    with pytest.raises(pseudot.PseudotError, match=r"Cannot write to .*train\.csv.*another --out"):
        pseudot.audit(data / "train.csv", out=data / "train.csv" / "run")
