"""A pretrained backbone with one linear head for all tasks."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from pseudot.model.backbones import Normalise, create_backbone, takes_one_size, unfit_size

_TRIAL_SIZES = (1, 32, 64, 96, 128, 256)


class Network(nn.Module):
    """Images [B, 3, S, S] in 0..1 → logits [B, tasks, K]. `weights="random"` asks for no pretraining.

    Images are enlarged to `min_size`, or to the least that the backbone takes if that is more.
    """

    def __init__(
        self,
        backbone: str,
        *,
        n_tasks: int,
        n_classes: int,
        size: int,
        min_size: int = 0,
        weights: Path | str | None = None,
    ) -> None:
        super().__init__()
        size = max(size, min_size)
        self.backbone = create_backbone(backbone, size=size, weights=weights)
        self.normalise = Normalise(self.backbone)
        self.n_tasks, self.n_classes = n_tasks, n_classes
        trials = () if takes_one_size(self.backbone) else _TRIAL_SIZES
        self.smallest_size = max(min_size, next((side for side in trials if self._feature_width(side)), size))
        width = self._feature_width(max(size, self.smallest_size))
        if not width:
            raise unfit_size(backbone, size)
        self.head = nn.Linear(width, n_tasks * n_classes)

    def features(self, images: Tensor) -> Tensor:
        return self.encode(self.normalise(images))

    def encode(self, normalised: Tensor) -> Tensor:
        return self.backbone(self.enlarge(normalised))

    def enlarge(self, images: Tensor) -> Tensor:
        if images.shape[-1] >= self.smallest_size:
            return images
        return functional.interpolate(images, self.smallest_size, mode="bilinear")

    def classify(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return self.head(features.float()).unflatten(1, (self.n_tasks, self.n_classes))

    def forward(self, images: Tensor) -> Tensor:
        return self.classify(self.features(images))

    @torch.no_grad()
    def _feature_width(self, side: int) -> int:
        """0 if the backbone cannot take images of this side. timm states no such limit, so try one."""
        try:
            return self.backbone.eval()(torch.zeros(1, 3, side, side)).shape[1]
        except (AssertionError, ArithmeticError, RuntimeError, ValueError):
            return 0
        finally:
            self.backbone.train()
