"""A backbone's forward and backward pass as CUDA graphs.

On a small batch, a GPU runs a ResNet's few hundred kernels faster than Python can launch them. A graph
launches them all at once.
"""

from collections.abc import Callable
from typing import Any

import torch
from timm.models import ResNet
from torch import Tensor

from pseudot.model.devices import autocast
from pseudot.model.network import Network
from pseudot.training import distributed

_MOST_PIXELS = 64 * 224**2  # Larger batches keep the GPU busy anyway, and a graph holds on to memory.


def eager_features(network: Network, images: Tensor) -> Tensor:
    """[B, width] in float32, so that no loss is computed in half precision."""
    with autocast(images.device):
        return network.features(images).float()


class Replayer:
    """Features of training batches. A graph has one set of buffers, so each network gets one use a step."""

    def __init__(self) -> None:
        self.recordings: dict[tuple[Network, torch.Size], _Recording] = {}

    def for_one_step(self) -> Callable[[Network, Tensor], Tensor]:
        used: set[Network] = set()

        def features(network: Network, images: Tensor) -> Tensor:
            if network in used or not _pays(network, images):
                return eager_features(network, images)
            used.add(network)
            if (key := (network, images.shape)) not in self.recordings:
                self.recordings[key] = _Recording(network, images)
            return _Replay.apply(self.recordings[key], images, *self.recordings[key].parameters)

        return features


def _pays(network: Network, images: Tensor) -> bool:
    # Other backbones may read values on the host, which a graph cannot record.
    return (
        images.is_cuda
        and len(images) * max(images.shape[-1], network.smallest_size) ** 2 <= _MOST_PIXELS
        and distributed.world_size() == 1
        and isinstance(network.backbone, ResNet)
        and network.backbone.training
        and torch.is_grad_enabled()
    )


class _Recording:
    def __init__(self, network: Network, images: Tensor) -> None:
        backbone = network.backbone
        trained = {name: value for name, value in backbone.named_parameters() if value.requires_grad}
        self.parameters = tuple(trained.values())
        # The same memory under other names: autograd ties the real parameters to the stream that trains.
        twins = {name: value.detach().requires_grad_() for name, value in trained.items()}
        self.images = images.clone()

        def forward() -> Tensor:
            with autocast(images.device):
                inputs = network.enlarge(network.normalise(self.images))
                return torch.func.functional_call(backbone, twins, inputs).float()

        def backward(features: Tensor) -> tuple[Tensor, ...]:
            return torch.autograd.grad(features, tuple(twins.values()), self.incoming)

        with torch.cuda.device(images.device):
            self.incoming = torch.zeros(len(images), network.head.in_features, device=images.device)
            statistics = [buffer.clone() for buffer in backbone.buffers()]
            stream = torch.cuda.Stream()
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                backward(forward())  # cuDNN chooses its kernels here, as it cannot during a recording.
            self.forward, self.backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.forward, stream=stream):
                features = forward()
            with torch.cuda.graph(self.backward, self.forward.pool(), stream):
                self.gradients = backward(features)
            self.features = features.detach()
            for buffer, before in zip(backbone.buffers(), statistics, strict=True):
                buffer.data.copy_(before)


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, recording: _Recording, images: Tensor, *_parameters: Tensor) -> Tensor:
        ctx.recording = recording
        recording.images.copy_(images)
        recording.forward.replay()
        return recording.features.clone()

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
        ctx.recording.incoming.copy_(incoming)
        ctx.recording.backward.replay()
        return None, None, *(gradient.detach() for gradient in ctx.recording.gradients)
