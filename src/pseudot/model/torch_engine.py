"""Prediction with PyTorch."""

import numpy as np
import torch

from pseudot.model.devices import to_images
from pseudot.model.network import Network

# On a CPU a batch is fastest while its activations stay in the cache; a GPU wants to be kept busy.
_CPU_BATCH_PIXELS = 8 * 224**2
_GPU_BATCH_PIXELS = 64 * 224**2


class TorchEngine:
    """Takes over `network`. It runs in float32 everywhere, so that results do not depend on the machine."""

    def __init__(self, network: Network, size: int, device: torch.device) -> None:
        self.network = network.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.device = device
        budget = _CPU_BATCH_PIXELS if device.type == "cpu" else _GPU_BATCH_PIXELS
        self.batch_size = max(1, budget // max(size, network.smallest_size) ** 2)

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        with torch.autocast(self.device.type, enabled=False):
            return self.network(to_images(pixels, self.device)).softmax(dim=2).cpu().numpy()
