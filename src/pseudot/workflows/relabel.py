"""A copy of the user's labels with the reviewed decisions applied."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pseudot.data.corrections import read_review
from pseudot.data.edits import edits_for
from pseudot.data.options import DataOptions
from pseudot.data.rewriting import write_copy
from pseudot.data.roster import read_roster
from pseudot.data.sources import divide, open_source
from pseudot.errors import PseudotError, listing
from pseudot.labels import MISSING
from pseudot.progress import say
from pseudot.run_files import read_record
from pseudot.workflows.keywords import data_options


@dataclass(frozen=True)
class Relabelled:
    """Counts of images, and the names of those whose decisions were not applied."""

    out: Path
    changed: int
    confirmed: int
    excluded: int
    unsure: int
    conflicts: list[str]
    unmatched: list[str]
    unwritable: list[str]

    def lines(self) -> list[str]:
        left = {
            "Left as they were, because reviewers disagree": self.conflicts,
            "Left as they were, because the table's columns cannot hold the decision": self.unwritable,
            "Not among the training images": self.unmatched,
        }
        return [
            f"Wrote {self.out}: {self.changed:,} changed, {self.confirmed:,} confirmed, "
            f"{self.excluded:,} excluded, {self.unsure:,} unsure and left as they were.",
            *(f"{reason}: {listing(names)}." for reason, names in left.items() if names),
        ]


def relabel(
    run: Path | str, *, corrections: Sequence[Path | str] | Path | str, out: Path | str
) -> Relabelled:
    """Apply `corrections`, and those that the run itself was given, to a copy of the run's label table.

    Class folders and archives give a new table. No existing file is changed.
    """
    out = Path(out).expanduser()
    if out.exists():
        raise PseudotError(f"{out} exists, and relabel never overwrites. Choose another --out.")
    data = read_record(run)["data"]
    options = DataOptions.from_dict(data["options"])
    paths = list(data_options({"corrections": corrections}).corrections)
    for earlier in reversed(options.corrections):
        if earlier.resolve() not in map(Path.resolve, paths):
            found = earlier.is_file()
            say(f"Also applying {earlier}, as the run did." if found else f"The run's {earlier} is gone.")
            paths[:0] = [earlier] * found
    if not paths:
        raise PseudotError("Give the reviewers' decisions with --corrections.")

    source = open_source(Path(data["source"]), options, [])
    # The val split may have been training data in this run, so only the test split is out of bounds.
    roster = read_roster(divide(source, [], other_test=True)[0], options, None, [])
    review = read_review(paths, roster)
    edits = edits_for(roster, review.trusted)
    dropped = set(roster.source.table.cells.index[review.excluded[roster.image_of_row]])
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_copy(source.table, edits.cells, dropped, out)
    except OSError as error:
        raise PseudotError(f"Cannot write {out}: {error.strerror or error}.") from error
    trusted = set(roster.names[(review.trusted != MISSING).any(axis=1)])
    return Relabelled(
        out=out,
        changed=len(edits.changed),
        confirmed=len(trusted - edits.changed - edits.unwritable),
        excluded=int(review.excluded.sum()),
        unsure=int(review.unsure.sum()),
        conflicts=sorted({conflict["image"] for conflict in review.conflicts}),
        unmatched=review.unmatched,
        unwritable=sorted(edits.unwritable),
    )
