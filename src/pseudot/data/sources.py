"""Class folders, label tables and MedMNIST archives, each as a table whose rows name images."""

import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pseudot.data import headings
from pseudot.data.archives import ArchivedImage, ArchivedImages, Original
from pseudot.data.columns import find_column, named_column
from pseudot.data.folders import scan
from pseudot.data.matching import Finder, Matches
from pseudot.data.options import DataOptions
from pseudot.data.spelling import heading
from pseudot.data.tables import PARQUET_SUFFIXES, Table, as_text, read_table
from pseudot.errors import PseudotError, listing


@dataclass(frozen=True, eq=False)
class Source:
    """`files` holds the image for each name that has one; `splits` says train, val, test or "" by row."""

    path: Path
    table: Table
    image_column: str
    files: Mapping[str, Original]
    splits: np.ndarray
    finder: Finder | None = None
    ambiguous: Mapping[str, list[str]] = field(default_factory=dict)
    other_files: int = 0

    def take(self, rows: np.ndarray) -> "Source":
        return replace(self, table=self.table.take(rows), splits=self.splits[rows])


def open_source(
    path: Path, options: DataOptions, notes: list[str], *, beside: Source | None = None
) -> Source:
    """`beside` is the training source, when this one is its test set and the options were meant for that."""
    if not path.exists():
        raise PseudotError(f"There is no file or folder {path}.")
    if path.is_dir():
        return _from_folders(path, notes)
    if path.suffix.lower() == ".npz":
        return _from_archive(path)
    return _from_table(path, options, notes, beside)


def divide(source: Source, notes: list[str], *, other_test: bool) -> tuple[Source, Source | None]:
    """The training rows, and the test rows if the source has its own."""
    present = set(source.splits)
    if "train" not in present:
        return source, None
    held_out = "test" if "test" in present else "val" if "val" in present and not other_test else None
    if "val" in present and held_out == "val":
        notes.append("There is no test split, so the val split is used as the test set.")
    elif "val" in present:
        notes.append("The val split joins the training images, as no validation set is needed.")
    if held_out == "test":
        notes.append(
            "The test split is left out." if other_test else "The test split is used as the test set."
        )
    train = source.take(np.flatnonzero(source.splits != held_out))
    test = source.take(np.flatnonzero(source.splits == held_out)) if held_out and not other_test else None
    return train, test


def held_out_part(source: Source, notes: list[str]) -> Source:
    """The rows to score on: the test split, or else the val split, or else all."""
    for split in ("test", "val"):
        if (rows := source.splits == split).any():
            if not rows.all():
                notes.append(f"Using only the {split} split.")
            return source.take(np.flatnonzero(rows))
    return source


def _split_of(name: str) -> str:
    return headings.SPLIT_NAMES.get(heading(name), "")


def _from_folders(folder: Path, notes: list[str]) -> Source:
    found = scan(folder)
    if not found.images:
        raise PseudotError(f"{folder} holds no images. It should have a folder of images for each class.")
    tops = sorted({name.partition("/")[0] for name in found.images if "/" in name})
    splits = {top: _split_of(top) for top in tops if _split_of(top)}
    names = found.images
    if "train" in splits.values() or (splits and len(splits) == len(tops)):
        names = [name for name in names if name.partition("/")[0] in splits]
        if len(names) < len(found.images):
            notes.append(f"Left out {len(found.images) - len(names):,} images outside {listing(splits)}.")
    else:
        splits = {}
    parts = [name.split("/")[bool(splits) :] for name in names]
    labels = [p[0] if len(p) > 1 and not re.fullmatch("unlabell?ed", p[0].lower()) else "" for p in parts]
    tables = sorted(p for p in folder.iterdir() if p.suffix.lower() in (".csv", ".xlsx", *PARQUET_SUFFIXES))
    only_storage = all(headings.STORAGE.fullmatch(heading(label)) for label in set(labels) - {""})
    if not any(labels) or (tables and only_storage):
        example = f", such as {tables[0]}" if tables else ""
        raise PseudotError(
            f"The images in {folder} are not in class folders. Put them in a folder for each class, "
            f"or give a table of labels{example}."
        )
    cells = {"image": names, "label": labels}
    by_row = [splits.get(name.partition("/")[0], "") for name in names]
    finder = Finder(folder)
    files = {name.strip(): finder.path(name) for name in names}
    return Source(
        folder, _made_table(cells, by_row), "image", files, np.array(by_row), finder, {}, found.other_files
    )


def _from_archive(path: Path) -> Source:
    files: dict[str, Original] = {}
    labels, splits = [], []
    try:
        with zipfile.ZipFile(path), np.load(path) as archive:
            for split in (name for name in ("train", "val", "test") if f"{name}_images" in archive):
                images = ArchivedImages(path.resolve(), f"{split}_images")
                count = images.shape[0]
                labels.append(archive[f"{split}_labels"])
                if len(labels[-1]) != count:
                    raise ValueError(f"it has {count:,} {split} images but {len(labels[-1]):,} labels")
                files |= {f"{split}/{row:06d}": ArchivedImage(images, row) for row in range(count)}
                splits += [split] * count
        if not files:
            raise ValueError("it has no train_images, val_images or test_images")
        values = np.concatenate(labels).reshape(len(files), -1)
    except PseudotError:
        raise
    except Exception as error:  # zip and NumPy raise anything on damaged files
        raise PseudotError(f"Cannot read {path} as a MedMNIST archive: {error}.") from error
    titles = ["label"] if values.shape[1] == 1 else [f"label {n}" for n in range(values.shape[1])]
    cells = {
        title: list(map(as_text, column)) for title, column in zip(titles, values.T.tolist(), strict=True)
    }
    return Source(
        path, _made_table({"image": list(files), **cells}, splits), "image", files, np.array(splits)
    )


def _made_table(cells: dict[str, list[str]], splits: list[str]) -> Table:
    return Table(pd.DataFrame({**cells, "split": splits} if any(splits) else cells, dtype=object))


def _from_table(path: Path, options: DataOptions, notes: list[str], beside: Source | None) -> Source:
    asked = (options.image_column, options.group_column, *options.label_column, *options.reader_column)
    likely = headings.LIKELY | {heading(name) for name in asked if name}
    table = read_table(path, likely, None if beside else options.sheet)
    if options.image_column and (not beside or find_column(table, options.image_column)):
        tiers = [[named_column(table, options.image_column, "--image-column")]]
    else:
        usual = [column for column in table.columns if heading(column) in headings.IMAGE]
        tiers = [usual, [column for column in table.columns if column not in usual]]
    finders = _finders(path, options, beside)
    for columns in tiers:
        if best := _best_match(table, columns, finders):
            break
    else:
        column = (tiers[0] or table.columns)[0]
        raise PseudotError(
            f"None of the names in {path} ({listing(table.text(column)[:3])}, ...) is an image under "
            f"{finders[-1].root}. Give the folder with --{'test-' * bool(beside)}images, or the column of "
            "names with --image-column."
        )
    column, finder, matches = best
    if heading(column) not in likely and finder.match([column]).files:
        raise PseudotError(f"{path} has no header: it starts with {column}. Add a row such as image,label.")
    sheet = f" of sheet {table.sheet!r}" if table.sheet else ""
    notes.append(f"Images: column {column!r}{sheet}, under {finder.root}.")
    if matches.other_suffix:
        notes.append(f"{matches.other_suffix:,} names were matched to files with another suffix.")
    return Source(path, table, column, matches.files, _table_splits(table), finder, matches.ambiguous)


def _finders(path: Path, options: DataOptions, beside: Source | None) -> list[Finder]:
    """The folders that a table's names may refer to; the earlier one wins a tie."""
    if given := options.test_images if beside else options.images:
        if not given.is_dir():
            raise PseudotError(f"There is no folder {given} of images.")
        return [Finder(given)]
    # With 1.png in both train/ and test/, the 1.png of test.csv is the second.
    splits = {_split_of(word) for word in re.split(r"[\W_]+", path.stem)} - {""}
    if beside and not splits:
        splits = {"test"}
    others = [beside.finder.root] if beside and beside.finder else []
    siblings = [
        folder
        for parent in (path.parent, *(root.parent for root in others))
        for folder in sorted(parent.glob("[!.]*/"))
        if _split_of(re.sub("(?i)images?", "", folder.name)) in splits
    ]
    roots = dict.fromkeys(root.resolve() for root in (*siblings, path.parent, *others))
    known = {beside.finder.root: beside.finder} if beside and beside.finder else {}
    return [known.get(root) or Finder(root) for root in roots]


def _best_match(
    table: Table, columns: Sequence[str], finders: Sequence[Finder]
) -> tuple[str, Finder, Matches] | None:
    found = []
    for column in columns:
        names = [name for name in dict.fromkeys(table.text(column)) if name]
        finder, matches = _best_folder(names, finders)
        if matches.files or matches.ambiguous:
            found.append((column, finder, matches))
    found.sort(key=lambda match: -len(match[2].files))
    for column, _, matches in found[1:]:
        first, _, best = found[0]
        pairs = zip(table.text(first), table.text(column), strict=True)
        differ = any(
            best.files[a] != matches.files[b] for a, b in pairs if a in best.files and b in matches.files
        )
        if differ and len(matches.files) > max(0.8 * len(best.files), 2):
            raise PseudotError(
                f"Both {first!r} and {column!r} in {table.path} name images. Choose with --image-column."
            )
    return found[0] if found else None


def _best_folder(names: list[str], finders: Sequence[Finder]) -> tuple[Finder, Matches]:
    """The first folder with most of the names: one missing file must not send us to another split's."""
    sample = sorted(names)[:: max(len(names) // 20, 1)]
    for finder in finders:  # names that are paths as they stand need no search
        if sum(bool(finder.literal(name)) for name in sample) > len(sample) / 2:
            return finder, finder.match(names)
    tried = []
    for finder in finders:
        tried.append((finder, finder.match(names)))
        if len(tried[-1][1].files) > len(names) / 2:
            break
    return max(tried, key=lambda pair: (len(pair[1].files), len(pair[1].ambiguous)))


def _table_splits(table: Table) -> np.ndarray:
    for column in table.columns:
        if heading(column) in headings.SPLIT:
            codes, texts = pd.factorize(table.text(column))
            splits = [_split_of(text) for text in texts]
            if all(split or not text for split, text in zip(splits, texts, strict=True)):
                return np.array(splits)[codes]
    return np.full(len(table.cells), "")
