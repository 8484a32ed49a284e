"""`pseudot export`: a run's model as one ONNX file, checked on real images before it is written."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pseudot.data import dataset
from pseudot.data.folders import scan
from pseudot.data.inputs import load_images
from pseudot.data.options import DataOptions, Preprocessing
from pseudot.data.pixels import Pixels
from pseudot.errors import PseudotError
from pseudot.files import atomic_path
from pseudot.labels import by_turns
from pseudot.model.changes import ClassChange, class_changes
from pseudot.model.classifier import find_model_file, is_onnx, onnx_classifier
from pseudot.model.onnx_engine import import_runtime
from pseudot.progress import say
from pseudot.run_files import read_record
from pseudot.workflows.outputs import prepare_output

TOLERANCE = 0.05
"""The share of any one class's predictions that int8 may change."""

_FLOAT_TOLERANCE = 1e-3
_FLOAT_IMAGES = 32
_CALIBRATION_IMAGES = 256
_INT8_IMAGES = 2000
_FEWEST_FOR_INT8 = 20


@dataclass(frozen=True)
class ExportSummary:
    """The file, and what its checks found."""

    path: Path
    bytes: int
    compared: int
    difference: float
    """The largest difference in a probability between float32 ONNX and the run, on `compared` images."""
    calibration_images: int = 0
    checked_images: int = 0
    changes: tuple[ClassChange, ...] = ()
    """What int8 changed on the `checked_images`, none of which calibrated it. Empty for float32."""

    def lines(self) -> list[str]:
        lines = [
            f"Wrote {self.path} ({'int8' if self.changes else 'float32'}, {self.bytes / 1e6:.1f} MB).",
            f"In float32 it matches the run on {self.compared} images, to within {self.difference:.1e}.",
        ]
        if self.changes:
            lines.append(
                f"int8 was calibrated on {self.calibration_images:,} images and "
                f"compared with float32 on {self.checked_images:,} others:"
            )
        return lines + [f"  {change}" for change in self.changes]


def export(
    run: Path | str,
    *,
    out: Path | str,
    int8: bool = False,
    tolerance: float = TOLERANCE,
    images: Path | str | None = None,
) -> ExportSummary:
    """Write the model of `run` to `out`, or nothing if it fails its checks.

    The checks, and the calibration of `int8`, use the run's training images, or else the folder `images`.
    """
    if not 0 <= tolerance <= 1:
        raise PseudotError(f"--tolerance is a share between 0 and 1, such as {TOLERANCE}, not {tolerance}.")
    file = find_model_file(run)
    if is_onnx(file):
        raise PseudotError(f"{run} is already exported. Give the folder that `pseudot train` wrote.")
    import_runtime("onnx", "onnxscript")
    out = prepare_output(out, suffix=".onnx", kind="exported model", is_earlier=_is_export)

    from pseudot.model.int8 import quantise
    from pseudot.model.onnx_export import to_onnx
    from pseudot.model.saved import classifier_from, read_model

    network, card = read_model(file)
    most = _CALIBRATION_IMAGES + _INT8_IMAGES if int8 else _FLOAT_IMAGES
    if images is None:
        pixels = _images_of_run(file.parent, card.preprocessing).take(slice(most))
    else:
        pixels = _images_in(Path(images).expanduser(), card.preprocessing, most)
    if int8 and len(pixels) < _FEWEST_FOR_INT8:
        raise PseudotError(
            f"--int8 needs at least {_FEWEST_FOR_INT8} different images to calibrate and check it, but there "
            f"are {len(pixels)}. Pass a larger folder as --images."
        )
    say("Converting the model to ONNX")
    content = to_onnx(network, card)
    exported = onnx_classifier(content)
    sample = pixels.take(slice(_FLOAT_IMAGES))
    expected = classifier_from(network, card, "cpu").probabilities(sample)
    difference = float(np.abs(exported.probabilities(sample) - expected).max())
    if difference > _FLOAT_TOLERANCE:
        raise PseudotError(
            f"As ONNX, '{card.backbone}' gives probabilities up to {difference:.3f} away from the run's, "
            "so nothing was written. Predict with the run folder, or train another backbone."
        )

    calibration = others = pixels.take(slice(0))
    changes: tuple[ClassChange, ...] = ()
    if int8:
        calibration, others = _split(pixels)
        say(f"Calibrating int8 on {len(calibration):,} images")
        content = quantise(content, card, calibration)
        after = onnx_classifier(content).probabilities(others)
        changes = class_changes(exported, exported.probabilities(others), after)
        _require_within(changes, tolerance)
    with atomic_path(out) as scratch:
        scratch.write_bytes(content)
    return ExportSummary(out, len(content), len(sample), difference, len(calibration), len(others), changes)


def _require_within(changes: tuple[ClassChange, ...], tolerance: float) -> None:
    if rows := "".join(f"\n  {change}" for change in changes if not change.within(tolerance)):
        raise PseudotError(
            f"int8 changes more than {tolerance * 100:g}% of a class's predictions, so nothing was written. "
            f"Export without --int8, or accept the change with a higher --tolerance.{rows}"
        )


def _images_of_run(run: Path, preprocessing: Preprocessing) -> Pixels:
    """Different images in a seeded order in which the classes take turns, so that rare ones come early."""
    try:
        data = read_record(run)["data"]
        options = DataOptions.from_dict(data["options"])
        train = dataset.load(data["source"], options, size=preprocessing.size, announce=False).train
    except PseudotError as error:
        raise PseudotError(
            "The export is checked on real images, but the run's cannot be read. "
            f"Pass a folder of such images as --images.\n{error}"
        ) from error
    rows = np.random.default_rng(0).permutation(_without_copies(train.pixels))
    return train.pixels.take(rows[by_turns(train.labels.best[rows])])


def _images_in(folder: Path, preprocessing: Preprocessing, most: int) -> Pixels:
    """A seeded sample of different images."""
    if not (names := scan(folder).images):
        raise PseudotError(f"--images {folder} holds no images.")
    sample = [folder / names[row] for row in np.random.default_rng(0).permutation(len(names))[:most]]
    pixels = load_images(sample, preprocessing, skip_bad=True)[1]
    return pixels.take(_without_copies(pixels))


def _without_copies(pixels: Pixels) -> np.ndarray:
    return np.unique(pixels.digests, return_index=True)[1]


def _split(pixels: Pixels) -> tuple[Pixels, Pixels]:
    """The images that calibrate int8, and those that check it."""
    rows = np.random.default_rng(0).permutation(len(pixels))
    count = min(_CALIBRATION_IMAGES, len(rows) // 3)
    return pixels.take(rows[:count]), pixels.take(rows[count:])


def _is_export(path: Path) -> bool:
    try:
        onnx_classifier(path)
    except PseudotError:
        return False
    return True
