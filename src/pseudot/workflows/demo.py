"""`pseudot demo`: the real pipeline, on drawn images whose wrong labels are known."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from pseudot.data.drawing import CELL_KINDS, draw_cell
from pseudot.files import cache_folder, write_csv
from pseudot.noise.simulate import corrupt
from pseudot.progress import say
from pseudot.workflows import run_folder
from pseudot.workflows.closing import closing_lines
from pseudot.workflows.training import Run, train

_IMAGES = {"train": 600, "test": 150}
_MISTAKES = np.array([[0.65, 0.05, 0.30], [0.10, 0.80, 0.10], [0.05, 0.05, 0.90]])
_EPOCHS, _SIZE = 6, 64


@dataclass(frozen=True, eq=False)
class Demo:
    run: Run
    wrong: frozenset[str]
    """The images whose labels were corrupted."""
    table: Path

    def lines(self) -> list[str]:
        flagged = set(self.run.issues.query("flagged")["image"])
        *summary, next_step = closing_lines(self.run.audit, self.run.path, self.run.test)
        return [
            *summary,
            f"The demo made {len(self.wrong)} labels wrong. pseudot caught {len(flagged & self.wrong)} "
            f"of them, and flagged {len(flagged - self.wrong)} that were right.",
            f"The images are drawn, and come from no patient. Try other commands on {self.table}.",
            next_step,
        ]


def demo(*, out: Path | str | None = None, device: str = "auto") -> Demo:
    names = (f"pseudot-demo-{n}" if n > 1 else "pseudot-demo" for n in itertools.count(1))
    run = Path(out or next(name for name in names if not Path(name).exists())).expanduser()
    run_folder.require_free(run)
    say("Drawing blood cells, and making some of their labels wrong.")
    folder = cache_folder("demo")
    wrong = write_drawn_set(folder)
    table = folder / "train.csv"
    return Demo(
        train(table, test=folder / "test.csv", out=run, size=_SIZE, epochs=_EPOCHS, device=device),
        wrong,
        table,
    )


def write_drawn_set(folder: Path) -> frozenset[str]:
    """Write train.csv, test.csv and their images. Returns the training images with a wrong label."""
    rng, kinds, wrong = np.random.default_rng(0), np.array(CELL_KINDS), set()
    for split, count in _IMAGES.items():
        (folder / split).mkdir(exist_ok=True)
        names = np.array([f"{split}/{number:03d}.png" for number in range(count)])
        truth = rng.integers(len(kinds), size=count)
        for name, kind in zip(names, kinds[truth], strict=True):
            Image.fromarray(draw_cell(kind, rng, _SIZE)).save(folder / name, compress_level=1)
        given = corrupt(truth, _MISTAKES, rng) if split == "train" else truth
        wrong |= set(names[given != truth].tolist())
        write_csv(folder / f"{split}.csv", pd.DataFrame({"image": names, "label": kinds[given]}))
    return frozenset(wrong)
