"""What columns and folders are usually called, as `spelling.heading` writes them."""

import re

from pseudot.data.spelling import heading

IMAGE = frozenset(
    stem + ending
    for stem in ("image", "img", "file", "imagefile", "dicom", "")
    for ending in ("", "s", "id", "name", "path", "index")
) - {"", "s", "id", "name", "index"}
LABEL = frozenset(("label", "labels"))
LIKE_LABEL = frozenset(
    ("class", "classname", "category", "target", "dx", "diagnosis", "finding", "findings", "findinglabels")
)
SPLIT = frozenset(("split", "set", "setid", "subset", "partition"))
LIKELY = IMAGE | LABEL | LIKE_LABEL | {"id", "patient", "patientid"}

_READER = "(reader|annotator|rater|radiologist|pathologist|observer|grader|labell?er|worker|rad)"
_ID = "(id|uid|instanceuid|no|nr|num|number|code|name)"
READER_NAME = re.compile(f"{_READER}{_ID}?")
READER_LABEL = re.compile(rf"{_READER}(\d+|[a-z])(label)?")
NOT_A_LABEL = re.compile(
    r"(patient)?(age(approx|years)?|sex|gender)|view(position)?|frontallateral|appa|notes?|comments?|fold"
    r"|.*(date|time|timestamp)|width|height|site|hospital|source|(row)?(id|index)|column\d+|unnamed\d+"
    r"|indexlevel\d+|.*(path|filename)"
)

STORAGE = re.compile(r"(.*\d)?(images?|imgs?|scans|dicoms?)(part)?\d*|(part|batch|disc|disk)\d+")
"""Folders that only hold a download's files, as `images_001` and `HAM10000_images_part_1` do."""

GROUP_KINDS = {
    "patient": re.compile(f"(patient|subject|participant){_ID}?|.*patient{_ID}|(pat|pt|p)id|mrn"),
    "case": re.compile(f"(case|group){_ID}"),
    "study": re.compile(f"(study|exam|accession|specimen){_ID}"),
    "lesion": re.compile(f"lesion(?!name){_ID}"),
    "slide": re.compile(f"(slide|wsi){_ID}?"),
}
"""From the widest to the narrowest."""

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "trainset", "trainingset"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validationset", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "testset"), "test"),
}


def group_kind(column: str) -> str | None:
    return next((kind for kind, pattern in GROUP_KINDS.items() if pattern.fullmatch(heading(column))), None)
