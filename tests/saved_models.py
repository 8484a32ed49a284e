"""A small classifier that really tells drawn images apart, and a run folder around it."""

import numpy as np
import torch
from PIL import Image

from pseudot.data.options import DataOptions, Preprocessing
from pseudot.model.card import ModelCard
from pseudot.model.devices import to_images
from pseudot.model.network import Network
from pseudot.model.saved import save_model
from pseudot.run_files import write_record

BACKBONE = "test_resnet.r160_in1k"
CLASSES = ("blue", "green", "red")
SIZE = 32


def drawn(count, seed=0):
    """Speckled uint8 images [count, 32, 32, 3], each tinted with its class's colour, and those classes."""
    truth = np.arange(count) % 3
    pixels = np.random.default_rng(seed).integers(60, 66, (count, SIZE, SIZE, 3), dtype=np.uint8)
    pixels[np.arange(count), :, :, 2 - truth] += 150
    return pixels, truth


def write_folders(folder, pixels, truth):
    for row, (image, label) in enumerate(zip(pixels, truth, strict=True)):
        (folder / CLASSES[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / CLASSES[label] / f"patient{row:03}.png")
    return folder


def colour_model(*, findings=(), **card):
    """A network and its card: over CLASSES, or with the colours in `findings` as absent or present."""
    classes = card.pop("classes", ("absent", "present") if findings else CLASSES)
    card = ModelCard(BACKBONE, classes, findings, card.pop("preprocessing", Preprocessing(size=SIZE)), **card)
    network = Network(BACKBONE, n_tasks=card.n_tasks, n_classes=len(classes), size=SIZE).eval()
    pixels, truth = drawn(60, seed=99)
    wanted = findings or card.positive
    answers = np.stack([truth == CLASSES.index(name) for name in wanted], axis=1) if wanted else truth
    targets = 4 * torch.eye(len(classes))[answers.astype(int)].flatten(1)
    with torch.no_grad():
        features = network.features(to_images(pixels, torch.device("cpu")))
        centred = features - features.mean(0)
        ridge = centred.T @ centred + 0.01 * centred.square().sum() * torch.eye(features.shape[1])
        network.head.weight.copy_(torch.linalg.solve(ridge, centred.T @ targets).T)
        network.head.bias.copy_(targets.mean(0) - network.head.weight @ features.mean(0))
    return network, card


def write_run(run, network, card, source):
    run.mkdir()
    save_model(run / "model.safetensors", network, card)
    write_record(run, {"finished": True, "data": {"source": str(source), "options": DataOptions().to_dict()}})
    return run
