"""What travels with a classifier's weights. It names no file, folder or patient."""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pseudot.data.options import Preprocessing
from pseudot.errors import PseudotError
from pseudot.version import FORMAT, require_known_format

METADATA_KEY = "pseudot"
"""Where a safetensors or ONNX file keeps the card, as JSON."""


@dataclass(frozen=True)
class ModelCard:
    """One task over `classes`, or one absent/present task for each of `findings`."""

    backbone: str
    classes: tuple[str, ...]
    findings: tuple[str, ...]
    preprocessing: Preprocessing
    positive: tuple[str, ...] = ()
    """The `--positive` names used in training."""
    decision_weights: tuple[tuple[float, ...], ...] = ()
    """[tasks][K]: the predicted class is argmax(p × weights). All ones if left out."""
    min_size: int = 0
    """The network enlarges smaller images to this side."""
    format: int = FORMAT

    def __post_init__(self) -> None:
        require_known_format(self.format, "The model")
        for field in ("classes", "findings", "positive"):
            object.__setattr__(self, field, tuple(str(name) for name in getattr(self, field)))
        shape = (self.n_tasks, len(self.classes))
        weights = np.array(self.decision_weights if len(self.decision_weights) else np.ones(shape), float)
        usable = weights.shape == shape and np.isfinite(weights).all() and (weights >= 0).all()
        if not usable or not weights.any(axis=1).all():
            raise ValueError(f"Decision weights must be {shape}, finite, not negative and not all zero.")
        object.__setattr__(self, "decision_weights", tuple(map(tuple, weights.tolist())))

    @property
    def n_tasks(self) -> int:
        return len(self.findings) or 1

    @property
    def thresholds(self) -> tuple[float, ...] | None:
        """For each two-class task, the second class is predicted where its probability is above this."""
        if len(self.classes) != 2:
            return None
        return tuple(first / (first + second) for first, second in self.decision_weights)

    def to_dict(self) -> dict[str, Any]:
        """Plain data. `thresholds` repeats the weights, for programs that read the file without pseudot."""
        return {**vars(self), "preprocessing": self.preprocessing.to_dict(), "thresholds": self.thresholds}

    def to_json(self) -> str:
        return json.dumps(self.to_dict())

    @classmethod
    def from_json(cls, text: str | None, source: object = "The model") -> Self:
        """The card in `text`, which came from the metadata of the file `source`."""
        if text is None:
            raise PseudotError(f"{source} is not a pseudot model. Make one with `pseudot train`.")
        try:
            stored = json.loads(text)
            require_known_format(stored["format"], source)
            return cls(
                backbone=stored["backbone"],
                classes=stored["classes"],
                findings=stored["findings"],
                preprocessing=Preprocessing.from_dict(stored["preprocessing"]),
                positive=stored["positive"],
                decision_weights=stored["decision_weights"],
                min_size=int(stored.get("min_size", 0)),
            )
        except PseudotError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise damaged(source, "its description cannot be read") from error


def damaged(source: object, cause: str) -> PseudotError:
    return PseudotError(f"{source} is damaged or is not a model ({cause}). Copy it again from its source.")
