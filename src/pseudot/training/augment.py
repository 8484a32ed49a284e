"""Random flips, turns and colour jitter, on a whole batch at once."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pseudot.model.devices import to_images
from pseudot.training.feeding import to_device


@dataclass(frozen=True)
class Augmentation:
    """Both flips and the transposition together give all quarter turns."""

    left_right: bool = False
    up_down: bool = False
    transpose: bool = False
    jitter: float = 0.0
    """The largest change of contrast. Brightness and tint move by a third and a fifth of it."""

    def describe(self) -> str:
        parts = {
            "left-right flips": self.left_right,
            "up-down flips": self.up_down,
            "quarter turns": self.transpose,
            "colour jitter": self.jitter,
        }
        return ", ".join(name for name, used in parts.items() if used) or "none"

    @staticmethod
    def draw(rng: np.random.Generator, count: int) -> np.ndarray:
        """The random numbers that decide the fate of `count` images."""
        return rng.uniform(-1, 1, (count, 8)).astype(np.float32)

    def __call__(self, pixels: Tensor, draws: np.ndarray) -> Tensor:
        """uint8 pixels [B, S, S, 3] → images [B, 3, S, S] in 0..1."""
        luck = to_device(draws, pixels.device)[:, :, None, None]
        if self.left_right:
            pixels = torch.where(luck[:, 0:1] > 0, pixels.flip(2), pixels)
        if self.up_down:
            pixels = torch.where(luck[:, 1:2] > 0, pixels.flip(1), pixels)
        if self.transpose:
            pixels = torch.where(luck[:, 2:3] > 0, pixels.transpose(1, 2).contiguous(), pixels)
        images = to_images(pixels, pixels.device)
        if self.jitter:
            contrast, brightness, tint = (luck[:, 3:] * self.jitter).split([1, 1, 3], dim=1)
            # A tint on grey scans would show the network colours that it never meets again.
            corner = pixels[:, ::8, ::8]
            coloured = (corner != corner[..., :1]).flatten(1).any(dim=1).view(-1, 1, 1, 1)
            offset = brightness / 3 + coloured * tint / 5 - contrast / 2
            images = images.mul_(1 + contrast).add_(offset).clamp_(0, 1)
        return images.contiguous(memory_format=torch.channels_last)
