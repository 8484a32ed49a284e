"""The images, device and schedule of one training, and what methods can ask of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from timm.layers import convert_sync_batchnorm
from torch import Tensor, nn

from pseudot.errors import PseudotError
from pseudot.model.devices import to_images
from pseudot.model.network import Network
from pseudot.training import distributed, winograd
from pseudot.training.augment import Augmentation
from pseudot.training.batches import Batch, count_batches
from pseudot.training.feeding import Feeder, PixelSource, to_device
from pseudot.training.replay import Replayer, eager_features
from pseudot.training.settings import Schedule
from pseudot.training.stages import freeze_stages

T = TypeVar("T")

_SMALL_SIZE = 128


@dataclass(eq=False, kw_only=True)
class Session:
    pixels: PixelSource
    rows: np.ndarray
    """The images to train on."""
    n_tasks: int
    n_classes: int
    backbone: str
    weights: Path | str | None
    schedule: Schedule
    augmentation: Augmentation
    seed: int
    device: torch.device

    def __post_init__(self) -> None:
        if len(self.rows) < (least := 2 * distributed.world_size()):
            raise PseudotError(f"Training needs at least {least} labelled images, not {len(self.rows)}.")
        self.feeder = Feeder(self.pixels, self.device)
        self.replayer = Replayer()
        self.steps_per_epoch = count_batches(len(self.rows), self.schedule.batch_size)
        self.epochs = max(
            self.schedule.epochs,
            -(-self.schedule.min_steps // self.steps_per_epoch),
            self.schedule.epochs_if_small if self.pixels.size <= _SMALL_SIZE else 0,
        )

    def tensor(self, array: np.ndarray) -> Tensor:
        """A copy on the device; floats become float32."""
        return to_device(array.astype(np.float32 if array.dtype.kind == "f" else array.dtype), self.device)

    def rng(self, *purpose: int) -> np.random.Generator:
        """Randomness is a function of the seed and the epoch, so a checkpoint need not carry any."""
        return np.random.default_rng([self.seed % 2**64, *purpose])

    @staticmethod
    def once(compute: Callable[[], T]) -> T:
        """What the first process computes, in every process."""
        return distributed.on_first(compute)

    def new_network(self, *, peer: bool = False) -> Network:
        """The pretrained backbone with a fresh head. A peer's head is never zero, or it would be a twin."""
        shape = {"n_tasks": self.n_tasks, "n_classes": self.n_classes, "size": self.pixels.size}
        network = Network(self.backbone, weights=self.weights, min_size=self.schedule.min_size, **shape)
        if self.schedule.zero_head and not peer:
            nn.init.zeros_(network.head.weight)
            nn.init.zeros_(network.head.bias)
        freeze_stages(network, self.schedule.frozen)
        if self.device.type == "cuda" and distributed.world_size() > 1:
            network.backbone = convert_sync_batchnorm(network.backbone)
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        winograd.accelerate(network, self.device)
        return network

    def shuffled(self, rng: np.random.Generator) -> list[np.ndarray]:
        """The rows of one epoch's batches."""
        return np.array_split(rng.permutation(self.rows), self.steps_per_epoch)

    def batches(
        self, groups: Sequence[np.ndarray], epoch: int, rng: np.random.Generator, augmentation: Augmentation
    ) -> Iterator[Batch]:
        stream = self.feeder.stream([rows[distributed.share(len(rows))] for rows in groups])
        for step, (rows, pixels) in enumerate(zip(groups, stream, strict=True)):
            progress = (epoch - 1 + step / len(groups)) / self.epochs
            run_backbone = self.replayer.for_one_step()
            yield Batch(self.tensor(rows), epoch, progress, rng, pixels, augmentation, run_backbone)

    def evaluate(self, network: Network) -> tuple[Tensor, Tensor]:
        """Logits [rows, tasks, K] and features [rows, width] of the training images, without augmentation."""
        mine = self.rows[distributed.share(len(self.rows))]
        groups = np.array_split(mine, -(-len(mine) // self.schedule.batch_size))
        network.eval()
        with torch.no_grad():
            parts = [eager_features(network, to_images(p, self.device)) for p in self.feeder.stream(groups)]
            features = distributed.gather(torch.cat(parts), len(self.rows))
            return network.classify(features), features
