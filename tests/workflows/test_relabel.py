import openpyxl
import pandas as pd
import pytest
from data_files import class_folders, named_labels, read, save_images, table

from pseudot.data.options import DataOptions
from pseudot.errors import PseudotError
from pseudot.run_files import write_record
from pseudot.workflows.relabel import relabel


@pytest.fixture
def apply(tmp_path):
    def run(source, decisions, out="new.csv", **options):
        write_record(tmp_path, {"data": {"source": str(source), "options": DataOptions(**options).to_dict()}})
        review = table(tmp_path, decisions, "review.csv", images=False)
        return relabel(tmp_path, corrections=str(review), out=tmp_path / out)

    return run


def test_everything_but_the_decisions_stays_byte_for_byte(tmp_path, apply):
    save_images(tmp_path, ["007.png", "b.png", "c.png", "d.png"])
    text = 'Étude\r\nid;label;note\r\n007;bénin;"a;\r\nb"\r\n\r\n"b";malin;=1\r\n'
    text += "c;bénin;NA\r\ngone;malin;\r\nd;;1,50"
    (tmp_path / "t.csv").write_bytes(text.encode("cp1252"))
    summary = apply(tmp_path / "t.csv", "image,label,decision;007,MALIN,;b,malin,keep;c,,exclude;d,bénin,")
    expected = text.replace("007;bénin", "007;malin").replace("c;bénin;NA\r\n", "").replace("d;;", "d;bénin;")
    assert summary.out.read_bytes() == expected.encode("cp1252")
    assert (summary.changed, summary.confirmed, summary.excluded) == (2, 1, 1)
    assert (tmp_path / "t.csv").read_bytes() == text.encode("cp1252")


@pytest.mark.parametrize(
    ("before", "decisions", "options", "after"),
    [
        ("image,P,Q;a,0.0,1.0;b,1.0,0.0", "image,label;a,P", {}, "image,P,Q;a,1.0,0.0;b,1.0,0.0"),
        ("image,P,Q;a,0,1;b,1,0", "image,label;a,P", {"positive": "P"}, "image,P,Q;a,1,0;b,1,0"),
        (
            "image,P,Q;a,NO,NO;b,YES,YES",
            "image,finding,label;a,Q,present",
            {},
            "image,P,Q;a,NO,YES;b,YES,YES",
        ),
        ("image,P,Q;a,x,x;b,,x;c,,", "image,finding,label;a,Q,absent", {}, "image,P,Q;a,x,;b,,x;c,,"),
        (
            "image,P,Q;a,-1.0,;b,0.0,1.0",
            "image,finding,label;a,P,0;a,Q,1",
            {},
            "image,P,Q;a,0.0,1.0;b,0.0,1.0",
        ),
        (
            "image,label;a,Q|P;b,No Finding;c,P",
            "image,finding,label;a,Q,absent;b,Q,present;c,P,absent",
            {},
            "image,label;a,P;b,Q;c,No Finding",
        ),
        (
            "image,label;a,Q|R;b,No Finding;c,P",
            "image,label;a,without P or Q;b,P or Q;c,P or Q",
            {"positive": ["P", "Q"]},
            "image,label;a,R;b,P or Q;c,P",
        ),
        (
            "image,A,B,C;a,x,y,;b,x,x,y",
            "image,label;a,y",
            {"reader_column": ["A", "B", "C"]},
            "image,A,B,C;a,y,y,;b,x,x,y",
        ),
        (
            "image,reader,label;a,A,x;a,B,y;b,A,x",
            "image,label;a,y",
            {},
            "image,reader,label;a,A,y;a,B,y;b,A,x",
        ),
        ("image,label;a,x;b,=1+1", "image,label;a,'=1+1", {}, "image,label;a,'=1+1;b,=1+1"),
    ],
    ids=["one-hot", "positive", "yes", "ticks", "chexpert", "lists", "either", "readers", "long", "formula"],
)
def test_the_tables_own_layout_and_spelling(tmp_path, apply, before, decisions, options, after):
    assert apply(table(tmp_path, before), decisions, **options).out.read_text().splitlines() == after.split(
        ";"
    )


def test_what_cannot_be_applied_is_named(tmp_path, apply):
    source = table(tmp_path, "image,P,Q;a,0,0;b,1,1")
    decisions = "image,label,reviewer;a,P or Q,A;b,0,A;b,1,B;gone,1,A"
    summary = apply(source, decisions, positive=["P", "Q"])
    assert (summary.unwritable, summary.conflicts, summary.unmatched) == (["a"], ["b"], ["gone"])
    assert summary.out.read_text() == source.read_text()
    assert len(summary.lines()) == 4


def test_class_folders_give_a_table_that_reads_back(tmp_path, apply):
    folder = class_folders(tmp_path / "data", a=3, b=1)
    out = apply(folder, "image,label,decision;a/0.png,b,change;a/1.png,,exclude").out
    assert named_labels(read(out, images=folder).train) == {"a/0.png": "b", "a/2.png": "a", "b/0.png": "b"}


def test_the_runs_own_corrections_are_applied_too(tmp_path, apply):
    earlier = table(tmp_path, "image,label;a,y", "earlier.csv", images=False)
    out = apply(table(tmp_path, "image,label;a,x;b,y"), "image,label;b,x", corrections=earlier).out
    assert out.read_text() == "image,label\na,y\nb,x\n"


def test_a_workbook_keeps_its_sheets_and_types(tmp_path, apply):
    save_images(tmp_path, ["a.png", "b.png", "c.png"])
    book = openpyxl.Workbook()
    for row in [("image", "label", "dose"), ("a", 0, 1.5), ("b", 0, 2), ("c", 1, 3)]:
        book.active.append(row)
    book.create_sheet("Notes").append(["keep me"])
    book.save(tmp_path / "t.xlsx")
    out = apply(tmp_path / "t.xlsx", "image,label,decision;a,,exclude;b,1,", "new.xlsx").out
    copy = openpyxl.load_workbook(out)
    assert list(copy.active.values) == [("image", "label", "dose"), ("b", 1, 2), ("c", 1, 3)]
    assert copy["Notes"]["A1"].value == "keep me"


def test_parquet_keeps_its_types(tmp_path, apply):
    save_images(tmp_path, ["a.png", "b.png", "c.png"])
    pd.DataFrame({"image": list("abc"), "label": [False, False, True]}).to_parquet(tmp_path / "t.parquet")
    out = apply(tmp_path / "t.parquet", "image,label,decision;a,,exclude;b,True,", "new.parquet").out
    assert pd.read_parquet(out).to_dict("list") == {"image": ["b", "c"], "label": [True, True]}


def test_nothing_is_overwritten(tmp_path, apply):
    source = table(tmp_path, "image,label;a,x;b,y")
    with pytest.raises(PseudotError, match="never overwrites"):
        apply(source, "image,label;a,y", source.name)
    assert source.read_text() == "image,label\na,x\nb,y\n"
