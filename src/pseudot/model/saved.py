"""The model file: a network's weights as safetensors, with its card in the metadata."""

import json
from collections.abc import Mapping
from pathlib import Path

import safetensors
import safetensors.torch
import torch
import xxhash
from torch import Tensor

from pseudot.errors import PseudotError
from pseudot.files import atomic_path
from pseudot.model.backbones import RANDOM
from pseudot.model.card import METADATA_KEY, ModelCard, damaged
from pseudot.model.classifier import Classifier
from pseudot.model.devices import choose_device
from pseudot.model.network import Network
from pseudot.model.torch_engine import TorchEngine


def save_model(path: Path, network: Network, card: ModelCard) -> None:
    """Write the file whole or not at all. The same weights and card give the same bytes."""
    tensors = {
        name: tensor.to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, tensor in network.state_dict().items()
    }
    description = json.dumps({**card.to_dict(), "checksum": _checksum(tensors)})
    with atomic_path(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(tensors, {METADATA_KEY: description}))


def read_model(path: Path) -> tuple[Network, ModelCard]:
    """The network in a model file, on the CPU and in evaluation mode, and its card."""
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            description = (file.metadata() or {}).get(METADATA_KEY)
            card = ModelCard.from_json(description, path)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118  (not a dict)
    except (safetensors.SafetensorError, OSError) as error:
        raise damaged(path, str(error)) from error
    if json.loads(description or "{}").get("checksum") != _checksum(tensors):
        raise damaged(path, "its weights do not match their checksum")
    return _rebuild(card, tensors), card


def classifier_from(network: Network, card: ModelCard, device: torch.device | str = "auto") -> Classifier:
    """A classifier with a copy of the network's present weights."""
    return classifier_owning(_rebuild(card, network.state_dict()), card, device)


def classifier_owning(network: Network, card: ModelCard, device: torch.device | str) -> Classifier:
    """A classifier that takes over a network for which the caller has no other use."""
    chosen = choose_device(device) if isinstance(device, str) else device
    return Classifier(card, TorchEngine(network, card.preprocessing.size, chosen))


def _rebuild(card: ModelCard, tensors: Mapping[str, Tensor]) -> Network:
    with torch.random.fork_rng(devices=[]):  # Scoring a model must not shift the caller's random numbers.
        network = Network(
            card.backbone,
            n_tasks=card.n_tasks,
            n_classes=len(card.classes),
            size=card.preprocessing.size,
            min_size=card.min_size,
            weights=RANDOM,
        )
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        raise PseudotError(
            f"The model's weights do not fit '{card.backbone}' as this version of timm builds it. "
            "Install the version of timm that the run's run.json names."
        ) from error
    return network.eval()


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    """safetensors notices a file that was cut short, but not one whose bytes have changed."""
    digest = xxhash.xxh3_64()
    for name in sorted(tensors):
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
