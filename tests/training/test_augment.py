import numpy as np
import pytest
import torch

from pseudot.training.augment import Augmentation


def augmented(augmentation, image, count=200):
    pixels = torch.tensor(image).expand(count, *image.shape)
    images = augmentation(pixels, augmentation.draw(np.random.default_rng(0), count))
    assert images.is_contiguous(memory_format=torch.channels_last)
    return (255 * images).permute(0, 2, 3, 1).numpy()


IMAGE = np.random.default_rng(0).integers(40, 200, (6, 6, 3), dtype=np.uint8)
TURNS = [np.rot90(side, turns) for side in (IMAGE, IMAGE[:, ::-1]) for turns in range(4)]


@pytest.mark.parametrize(
    ("augmentation", "expected"),
    [
        (Augmentation(), [IMAGE]),
        (Augmentation(left_right=True), [IMAGE, IMAGE[:, ::-1]]),
        (Augmentation(up_down=True), [IMAGE, IMAGE[::-1]]),
        (Augmentation(True, True, True), TURNS),
    ],
)
def test_gives_exactly_the_chosen_flips_and_turns(augmentation, expected):
    seen = {image.round().astype(np.uint8).tobytes() for image in augmented(augmentation, IMAGE)}
    assert seen == {image.tobytes() for image in expected}


def test_jitter_is_light_and_leaves_grey_images_grey():
    change = augmented(Augmentation(jitter=0.1), IMAGE) - IMAGE
    assert 10 < np.abs(change).max() < 25 and abs(change.mean()) < 1
    assert not np.ptp(augmented(Augmentation(jitter=0.1), IMAGE[..., [0, 0, 0]]), axis=3).any()
