"""One step's images, as a method sees them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor

from pseudot.model.network import Network
from pseudot.training import distributed
from pseudot.training.augment import Augmentation


@dataclass(frozen=True, eq=False)
class Batch:
    """B images. Each process runs the backbone on its share of them, and gets the results for all."""

    index: Tensor
    """[B]: the images' rows in the data set."""
    epoch: int
    """From 1."""
    progress: float
    """The share of all steps that came before this one."""
    rng: np.random.Generator
    """The source for a method's random choices: the same in every process, and after resuming."""
    pixels: Tensor
    augmentation: Augmentation
    run_backbone: Callable[[Network, Tensor], Tensor]

    def view(self) -> Tensor:
        """A fresh augmentation of this process's images."""
        draws = self.augmentation.draw(self.rng, len(self.index))
        return self.augmentation(self.pixels, draws[distributed.share(len(self.index))])

    @cached_property
    def images(self) -> Tensor:
        return self.view()

    def features(self, network: Network, view: Tensor | None = None) -> Tensor:
        """[B, width]."""
        features = self.run_backbone(network, self.images if view is None else view)
        return distributed.gather(features, len(self.index))

    def logits(self, network: Network) -> Tensor:
        """[B, tasks, K]."""
        return network.classify(self.features(network))


def count_batches(n_rows: int, batch_size: int) -> int:
    """Batches are near-equal in size, and leave each process two images, which BatchNorm needs."""
    return max(1, min(-(-n_rows // batch_size), n_rows // (2 * distributed.world_size())))
