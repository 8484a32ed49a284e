"""A trained classifier, whichever engine runs it. An ONNX file is used without importing torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from pseudot.data.pixels import Pixels
from pseudot.errors import PseudotError
from pseudot.model.card import ModelCard
from pseudot.model.onnx_engine import OnnxEngine
from pseudot.progress import progress
from pseudot.run_files import MODEL, RECORD, read_record


class Engine(Protocol):
    batch_size: int

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """uint8 pixels [B, S, S, 3] → float32 probabilities [B, tasks, K]."""


@dataclass(frozen=True, eq=False)
class Classifier:
    """Class probabilities and decisions for images. Get one from `pseudot.load`."""

    card: ModelCard
    engine: Engine

    @property
    def classes(self) -> tuple[str, ...]:
        return self.card.classes

    def predict(self, images: Any, *, skip_bad: bool = False) -> pd.DataFrame:
        """A row per image: `image`, `predicted` and `p_<class>`.

        `images` is a file, a folder, an array or a PIL image, or a list of these. A model of several findings
        gives `p_<finding>`, and `predicted` lists the findings that are present as `A|B`.
        """
        from pseudot.data.inputs import load_images

        names, pixels = load_images(images, self.card.preprocessing, skip_bad=skip_bad)
        probabilities = self.probabilities(pixels)
        decided = self.decide(probabilities)
        if self.card.findings:
            findings = np.array(self.card.findings, dtype=object)
            predicted = ["|".join(findings[present]) for present in decided == 1]
            columns = zip(self.card.findings, probabilities[:, :, 1].T, strict=True)
        else:
            predicted = [self.classes[index] for index in decided[:, 0]]
            columns = zip(self.classes, probabilities[:, 0].T, strict=True)
        return pd.DataFrame({"image": names, "predicted": predicted, **{f"p_{n}": p for n, p in columns}})

    def probabilities(self, pixels: Pixels) -> np.ndarray:
        """float32 [N, tasks, K], for pixels decoded with the card's preprocessing."""
        size = self.card.preprocessing.size
        if pixels.size != size:
            raise PseudotError(f"The model takes images of {size} px, but these have {pixels.size} px.")
        result = np.empty((len(pixels), self.card.n_tasks, len(self.classes)), dtype=np.float32)
        with progress("Predicting", len(pixels)) as advance:
            for start in range(0, len(pixels), self.engine.batch_size):
                rows = np.arange(start, min(start + self.engine.batch_size, len(pixels)))
                result[rows] = self.engine(pixels[rows])
                advance(len(rows))
        if not np.isfinite(result).all():
            raise PseudotError("The model gives probabilities that are not numbers. Train it again.")
        return result

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The class index [N, tasks] at the model's operating point."""
        return (probabilities * np.array(self.card.decision_weights)).argmax(axis=2)


def load(path: Path | str, *, device: str = "auto") -> Classifier:
    """Open a run folder, its model.safetensors or an exported .onnx file. No network is needed."""
    file = find_model_file(path)
    if is_onnx(file):
        if device not in ("auto", "cpu"):
            raise PseudotError(
                f"An ONNX file runs on the CPU. For the device '{device}', give the run folder."
            )
        return onnx_classifier(file)
    from pseudot.model.saved import classifier_owning, read_model

    return classifier_owning(*read_model(file), device)


def onnx_classifier(model: Path | bytes) -> Classifier:
    engine = OnnxEngine(model)
    return Classifier(engine.card, engine)


def as_classifier(model: Classifier | Path | str, device: str) -> Classifier:
    return model if isinstance(model, Classifier) else load(model, device=device)


def is_onnx(file: Path) -> bool:
    return file.suffix.lower() == ".onnx"


def find_model_file(path: Path | str) -> Path:
    """The model file that `path` is, or that the run folder `path` holds."""
    path = Path(path).expanduser()
    expected = "Give the folder that `pseudot train` wrote, or the .onnx file that `pseudot export` wrote."
    if not path.exists():
        raise PseudotError(f"The model {path} does not exist. {expected}")
    if is_onnx(path) or path.suffix.lower() == ".safetensors":
        return path
    if (path / MODEL).is_file():
        return path / MODEL
    if not (path / RECORD).is_file():
        raise PseudotError(f"{path} is not a model. {expected}")
    if read_record(path).get("finished"):
        raise PseudotError(
            f"{path} holds no model. An audit makes none: run `pseudot train` with a new --out."
        )
    raise PseudotError(
        f"{path} holds no model. The run did not finish: repeat its `pseudot train` command with --resume."
    )
