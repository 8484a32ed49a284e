"""How to train: checked before any image is read."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from pseudot.errors import PseudotError, require_at_least
from pseudot.files import content_name
from pseudot.methods.registry import DEFAULT_METHOD, method_info
from pseudot.training.settings import Schedule

DEFAULT_BACKBONE = "resnet18.tv_in1k"


@dataclass(frozen=True)
class Recipe:
    method: str
    settings: Schedule
    backbone: str
    weights: Path | str | None
    size: int | None
    seed: int
    sensitivity: float | None

    @classmethod
    def of(
        cls,
        method: str = DEFAULT_METHOD,
        settings: Mapping[str, object] | None = None,
        *,
        backbone: str = DEFAULT_BACKBONE,
        weights: Path | str | None = None,
        size: int | None = None,
        seed: int = 0,
        sensitivity: float | None = None,
    ) -> Self:
        info = method_info(method)
        require_at_least(0, seed=seed)
        if sensitivity is not None and not 0 < sensitivity < 1:
            raise PseudotError(f"--sensitivity is a share between 0 and 1, such as 0.95, not {sensitivity}.")
        # A size that was asked for is the one at which the network works.
        overrides = {**({} if size is None else {"min_size": 0}), **(settings or {})}
        size = info.default_size if size is None else size
        return cls(method, info.configure(overrides), backbone, weights, size, seed, sensitivity)

    def to_dict(self) -> dict[str, Any]:
        weights = content_name(self.weights)
        shared = {"method": self.method, "backbone": self.backbone, "weights": weights, "seed": self.seed}
        return {**shared, "sensitivity": self.sensitivity, **asdict(self.settings)}
