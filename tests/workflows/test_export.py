import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from saved_models import colour_model, drawn, write_folders, write_run

from pseudot.data.pixels import Pixels
from pseudot.errors import PseudotError
from pseudot.labels import by_turns
from pseudot.model.classifier import load
from pseudot.workflows.export import _split, export

onnx = pytest.importorskip("onnx")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("export")
    scans = write_folders(home / "scans", *drawn(45))
    write_run(home / "run", *colour_model(decision_weights=[[1, 1, 1.5]]), scans)
    return home


@pytest.fixture(scope="module")
def exported(home):
    return export(home / "run", out=home / "model.onnx")


@pytest.fixture
def converted_once(exported, monkeypatch):
    """Conversion takes seconds and gives the same graph every time."""
    content = exported.path.read_bytes()
    monkeypatch.setattr("pseudot.model.onnx_export.to_onnx", lambda *_: content)


@pytest.mark.parametrize("count", [1, 7])
def test_file_predicts_as_the_run_does(home, exported, count):
    from_file, from_run = load(exported.path), load(home / "run", device="cpu")
    pixels = Pixels.from_array(drawn(count, seed=5)[0])
    assert from_file.card == from_run.card
    np.testing.assert_allclose(from_file.probabilities(pixels), from_run.probabilities(pixels), atol=1e-4)
    assert exported.compared == 32
    assert exported.difference < 1e-4


def test_int8(home, exported, converted_once, tmp_path):
    summary = export(home / "run", out=tmp_path / "small.onnx", int8=True)
    assert summary.bytes == summary.path.stat().st_size < exported.bytes / 3
    assert (summary.calibration_images, summary.checked_images) == (15, 30)
    assert [change.name for change in summary.changes] == ["blue", "green", "red"]
    assert all(f"  {change}" in summary.lines() for change in summary.changes)
    pixels, truth = drawn(12, seed=5)
    small = load(summary.path)
    probabilities = small.probabilities(Pixels.from_array(pixels))
    np.testing.assert_array_equal(small.decide(probabilities)[:, 0], truth)
    np.testing.assert_allclose(probabilities.sum(axis=2), 1, atol=1e-5)
    np.testing.assert_allclose(small.engine(pixels[:1]), probabilities[:1], atol=1e-5)

    arrays = map(onnx.numpy_helper.to_array, onnx.load(summary.path).graph.initializer)
    largest = max(np.abs(array.astype(int)).max() for array in arrays if array.dtype == np.int8)
    assert 2 * 255 * largest < 2**15, "a pair of products would saturate on AVX2"
    for file in exported.path, summary.path:
        onnx.checker.check_model(file)
        assert not re.search(rb"\.py\b[\"':]|site-packages|patient0|" + home.name.encode(), file.read_bytes())


def test_int8_that_changes_too_much_writes_nothing(home, converted_once, tmp_path, monkeypatch):
    from pseudot.model import int8

    quantise, grey = int8.quantise, Pixels.from_array(np.full((1, 32, 32, 3), 127, np.uint8))
    monkeypatch.setattr(int8, "quantise", lambda model, card, _: quantise(model, card, grey))
    with pytest.raises(PseudotError, match=r"(?s)more than 5%.*red: \d+ of"):
        export(home / "run", out=tmp_path / "small.onnx", int8=True)
    assert not list(tmp_path.iterdir())


def test_graph_that_differs_from_the_run_is_refused(home, converted_once, tmp_path):
    network, card = colour_model()
    network.head.bias.data[0] += 1
    other = write_run(tmp_path / "run", network, card, home / "scans")
    with pytest.raises(PseudotError, match="away from the run's"):
        export(other, out=tmp_path / "model.onnx")
    assert not (tmp_path / "model.onnx").exists()


def test_moved_images(home, converted_once, tmp_path):
    run = write_run(tmp_path / "run", *colour_model(), tmp_path / "gone")
    with pytest.raises(PseudotError, match="--images"):
        export(run, out=tmp_path / "model.onnx")
    for _ in range(2):  # The second replaces the first.
        assert export(run, out=tmp_path / "model.onnx", images=home / "scans" / "red").compared == 15
    with pytest.raises(PseudotError, match="at least 20"):
        export(run, out=tmp_path / "model.onnx", images=home / "scans" / "red", int8=True)


def test_mistakes(home, exported, tmp_path, monkeypatch):
    theirs = tmp_path / "theirs.onnx"
    theirs.write_bytes(exported.path.read_bytes()[:1000])
    for mistake, message in [
        (lambda: load(theirs), "damaged"),
        (lambda: load(exported.path, device="cuda"), "runs on the CPU"),
        (lambda: export(home / "run", out=theirs), "already exists"),
        (lambda: export(exported.path, out=theirs), "already exported"),
        (lambda: export(home / "run", out=theirs, tolerance=5), "between 0 and 1"),
    ]:
        with pytest.raises(PseudotError, match=message):
            mistake()
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(PseudotError, match=r'pip install "\.\[onnx\]"'):
        export(home / "run", out=tmp_path / "model.onnx")


def test_rare_classes_come_first():
    labels = np.array([[0, 0]] * 50 + [[1, 0], [-1, -1], [0, 1], [1, 0]])
    order = by_turns(labels)
    assert set(order[:5]) == {0, 1, 50, 52, 53}
    assert order[-1] == 51


def test_no_image_both_calibrates_and_checks():
    calibration, others = _split(Pixels.from_array(drawn(30)[0]))
    assert len(set(calibration.digests) | set(others.digests)) == len(calibration) + len(others) == 30


def python(script, folder):
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_predict_and_evaluate_need_no_torch(home, exported):
    script = """
import json, sys
from pseudot.workflows.predict import predict
predicted = predict("model.onnx", "scans/red/patient002.png")["predicted"].item()
slow = [name for name in ("scipy", "sklearn", "matplotlib") if name in sys.modules]
from pseudot.workflows.evaluate import evaluate
print(json.dumps([predicted, slow, evaluate("model.onnx", "scans").accuracy, "torch" in sys.modules]))
"""
    assert json.loads(python(script, home)) == ["red", [], 1, False]


def test_the_manuals_example_for_onnx_runtime_alone(home, exported):
    manual = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text(encoding="utf-8")
    example = next(code for code in re.findall(r"(?s)```python\n(.*?)```", manual) if "onnxruntime" in code)
    output = python(example.replace("scan.png", "scans/green/patient001.png"), home)
    name, probability = output.split()
    assert name == "green"
    expected = load(exported.path).predict(home / "scans" / "green" / "patient001.png")["p_green"].item()
    assert float(probability) == pytest.approx(expected, abs=1e-4)
