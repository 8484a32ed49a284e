import numpy as np
import pytest
from data_files import SIDE, class_folders, named_labels, read, save_images, table

from pseudot.data.dataset import load_labelled
from pseudot.data.options import DataOptions, Preprocessing
from pseudot.errors import PseudotError

NIH = (
    "Image Index,Finding Labels,Follow-up #,Patient ID,View Position;"
    "a.png,Mass|Edema,0,1,PA;b.png,No Finding,1,1,PA;c.png,Nodule,0,2,AP;d.png,Edema,0,3,PA"
)
RADIOLOGISTS = (
    "Image Index,Finding Labels,Patient ID,Fracture,Edema,Nodule or mass,Set Id;"
    "t.png,No Finding,7,NO,YES,YES,test;u.png,Mass|Edema,3,YES,NO,NO,test"
)
CHEXPERT = (
    "Path,Sex,Age,Frontal/Lateral,AP/PA,No Finding,Edema,Lung Opacity;"
    "train/patient01/study1/view1.jpg,Female,68,Frontal,AP,1.0,,;"
    "train/patient01/study2/view1.jpg,Female,69,Lateral,,,-1.0,1.0;"
    "train/patient02/study1/view1.jpg,Male,41,Frontal,PA,,1.0,0.0"
)


def scored(source, like, **options):
    labels = like.labels
    model = {
        "preprocessing": Preprocessing(size=SIDE),
        "classes": labels.classes,
        "findings": labels.findings,
    }
    return load_labelled(source, DataOptions(**options), **model)


def test_spellings_are_merged_and_reported(tmp_path, capsys):
    loaded = read(table(tmp_path, "image,label;a,Benign;b,benign ;c,Benign;d,1;e,1.0;f,10;g,2"))
    assert loaded.checks.classes == {"1": 2, "2": 1, "10": 1, "Benign": 3}
    assert loaded.train.labels.classes == ("1", "2", "10", "Benign")
    assert "Read 'Benign', 'benign ' as one label, 'Benign'." in loaded.checks.notes
    assert "'1', '1.0' as one label" in capsys.readouterr().err


def test_full_stops_and_wide_or_invisible_letters_make_no_new_class(tmp_path):
    path = table(tmp_path, "image,label;a,benign;b,benign;c,benign.;d,ｂｅｎｉｇｎ;e,benign\u200b;f,other")
    assert read(path).checks.classes == {"benign": 5, "other": 1}


def test_one_image_on_two_rows_keeps_conflicting_labels(tmp_path):
    loaded = read(table(tmp_path, "image,label;a,x;a.png,y;b,x;b,x;c,y"))
    assert list(loaded.train.names) == ["a", "b", "c"]
    assert loaded.train.labels.tasks[0].counts.tolist() == [[1, 1], [1, 0], [0, 1]]
    assert loaded.checks.conflicting_rows == ["a"]


def test_one_hot_columns_are_classes(tmp_path):
    loaded = read(table(tmp_path, "image,MEL,NV,UNK;a,0.0,1.0,0.0;b,1.0,0.0,0.0;c,,,"))
    assert loaded.train.labels.classes == ("MEL", "NV")
    assert named_labels(loaded.train) == {"a": "NV", "b": "MEL", "c": None}


def test_zero_one_columns_are_findings(tmp_path):
    path = table(tmp_path, "image_id,melanoma,keratosis;a,0.0,0.0;b,1.0,0.0;c,0.0,1.0;d,,1")
    labels = read(path).train.labels
    assert labels.findings == ("keratosis", "melanoma")
    assert labels.best.tolist() == [[0, 0], [0, 1], [1, 0], [1, -1]]
    assert read(path, blank="absent").train.labels.best[3].tolist() == [1, 0]
    for option in ("positive", "label_column"):
        assert read(path, **{option: "melanoma"}).train.labels.best[:, 0].tolist() == [0, 1, 0, -1]


def test_lists_are_findings(tmp_path):
    dataset = read(table(tmp_path, NIH)).train
    assert dataset.labels.findings == ("Edema", "Mass", "Nodule")
    assert dataset.labels.best.tolist() == [[1, 1, 0], [0, 0, 0], [0, 0, 1], [1, 0, 0]]
    assert dataset.groups.tolist() == [0, 0, 1, 2]


def test_chexpert_has_unknowns_a_stated_blank_rule_and_patients(tmp_path):
    path = table(tmp_path, CHEXPERT)
    loaded = read(path)
    assert loaded.train.labels.findings == ("Edema", "Lung Opacity", "No Finding")
    assert loaded.train.labels.best.tolist() == [[0, 0, 1], [-1, 1, 0], [1, 0, 0]]
    assert any("blank finding is read as absent" in note for note in loaded.checks.notes)
    assert loaded.train.groups.tolist() == [0, 0, 1]
    assert read(path, blank="unknown").train.labels.best[0].tolist() == [-1, -1, 1]
    assert read(path, label_column="edema").train.labels.best[:, 0].tolist() == [0, -1, 1]


@pytest.mark.parametrize("options", [{}, {"label_column": "Finding Labels", "group_column": "Patient ID"}])
def test_the_radiologists_table_tests_the_papers_task(tmp_path, options):
    train = table(tmp_path, NIH)
    test = table(tmp_path, RADIOLOGISTS, "experts.csv", first_seed=10)
    loaded = read(train, test=test, positive=["Nodule", "mass"], **options)
    assert loaded.train.labels.classes == ("without Nodule or Mass", "Nodule or Mass")
    assert loaded.train.labels.best[:, 0].tolist() == [1, 0, 1, 0]
    assert loaded.test.labels.best[:, 0].tolist() == [1, 0]
    assert loaded.checks.leaks == [{"test": "u.png", "train": "d.png", "reason": "same patient"}]
    assert scored(test, loaded.train).labels.best[:, 0].tolist() == [1, 0]
    assert scored(train, loaded.train).labels.best[:, 0].tolist() == [1, 0, 1, 0]


def test_findings_that_a_test_table_lacks_are_unknown(tmp_path):
    test = table(tmp_path, RADIOLOGISTS, "experts.csv", first_seed=10)
    assert read(table(tmp_path, NIH), test=test).test.labels.best.tolist() == [[1, -1, -1], [0, -1, -1]]


def test_a_grade_of_1_is_not_a_yes(tmp_path):
    path = table(tmp_path, "image,level;a,0;b,1;c,2;d,3;e,1")
    trained = read(path, positive=[2, 3]).train
    assert scored(path, trained).labels.best[:, 0].tolist() == [0, 0, 1, 1, 0]
    mild = table(tmp_path, "image,level;a,0;b,1", "mild.csv")
    assert scored(mild, trained).labels.best[:, 0].tolist() == [0, 0]


def test_a_yes_no_column_tests_a_named_finding(tmp_path):
    trained = read(table(tmp_path, NIH), positive="Mass").train
    test = table(tmp_path, "image,label;t,YES;u,no;v,unsure", "held.csv")
    assert scored(test, trained).labels.best[:, 0].tolist() == [1, 0, -1]


def test_the_positive_class_is_second(tmp_path):
    class_folders(tmp_path, cancer=2, normal=2)
    assert read(tmp_path, positive="cancer").train.labels.classes == ("normal", "cancer")
    with pytest.raises(PseudotError, match="tumour is not among the labels: cancer, normal"):
        read(tmp_path, positive="tumour")
    with pytest.raises(PseudotError, match="second class"):
        scored(tmp_path, read(tmp_path).train, positive="cancer")


def test_test_classes_are_matched_by_name(tmp_path):
    train = class_folders(tmp_path / "one", a=2, b=2, c=2)
    test = class_folders(tmp_path / "two", first_seed=10, C=2)
    loaded = read(train, test=test)
    assert loaded.test.labels.best[:, 0].tolist() == [2, 2]
    assert scored(test, loaded.train).labels.best[:, 0].tolist() == [2, 2]
    with pytest.raises(PseudotError, match="'zebra', but the model knows only a, b, c"):
        read(train, test=class_folders(test, zebra=1))


def test_readers_as_columns_or_rows_are_the_same_evidence(tmp_path):
    wide = table(tmp_path, "image,Ann,Bo;a,x,y;b,y,y;c,,x")
    long = table(
        tmp_path, "image,reader,label;a,Bo,y;a,Ann,x;b,Ann,y;b,bo,y;c,Bo,x", "long.csv", images=False
    )
    with pytest.raises(PseudotError, match=r"Ann, Bo.*--reader-column"):
        read(wide)
    one, other = read(wide, reader_column=["Ann", "Bo"]).train, read(long).train
    assert one.labels.readers == ("Ann", "Bo")
    assert one.labels.tasks[0].votes.toarray().tolist() == [[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 0]]
    assert one.fingerprint == other.fingerprint


def test_numbered_readers_are_not_taken_for_findings(tmp_path):
    labels = read(table(tmp_path, "image,reader_1,reader_2;a,0,1;b,1,1;c,0,0")).train.labels
    assert (labels.readers, labels.findings) == (("reader_1", "reader_2"), ())


def test_readers_of_several_findings(tmp_path):
    labels = read(table(tmp_path, "image,Reader,Mass,Edema;a,1,YES,YES;a,2,NO,HEDGE;b,1,NO,NO")).train.labels
    assert labels.readers == ("1", "2")
    assert [task.counts.tolist() for task in labels.tasks] == [[[0, 1], [1, 0]], [[1, 1], [1, 0]]]


def test_tiny_classes_are_kept_and_named(tmp_path):
    checks = read(class_folders(tmp_path, common=5, rare=1)).checks
    assert (checks.classes, checks.tiny_classes) == ({"common": 5, "rare": 1}, ["rare"])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("image,label;a,x;b,X", {}, "only one class"),
        ("image,label;a,p1;b,p2;c,p3;d,p4", {}, "look like ids"),
        ("image,label;a,;b,", {}, "no labels"),
        ("image,label;a,x;b,y", {"label_column": "dx"}, "no column 'dx'.*image, label"),
        ("image,dx,target;a,x,0;b,y,1", {}, "dx, target.*--label-column"),
        ("image,p,q;a,1,0;b,2,1", {"label_column": ["p", "q"]}, "row 3 .* '2' under 'p'"),
        ('image,label;a,x;b,y;c,"x, y";d,x', {}, r"Write it as x\|y"),
    ],
)
def test_labels_that_cannot_be_used_are_refused_with_the_cause(tmp_path, text, options, message):
    with pytest.raises(PseudotError, match=message):
        read(table(tmp_path, text), **options)


@pytest.mark.parametrize(
    ("name", "column", "names", "grouped"),
    [
        ("HAM10000_metadata.csv", 1, ("bkl",), ["lesion_id"]),
        ("ISIC-2017_Training_Part3_GroundTruth.csv", 0, ("melanoma", "seborrheic_keratosis"), []),
        ("ISIC_2019_Training_GroundTruth.csv", 0, ("MEL", "NV"), []),
        ("hcdd_train_labels.csv", 0, ("0", "1"), []),
        ("nih_Data_Entry_2017.csv", 0, ("Cardiomegaly", "Emphysema"), ["Patient ID"]),
        ("nih_sample_labels.csv", 0, ("Cardiomegaly", "Emphysema"), ["Patient ID"]),
    ],
)
def test_published_tables_need_no_options(real_data, tmp_path, name, column, names, grouped):
    path = tmp_path / name
    # The first rows of HAM10000 are all of one class.
    path.write_bytes((real_data / "formats" / name).read_bytes().replace(b",bkl,", b",nv,", 1))
    ids = [line.split(",")[column].removesuffix(".png") for line in path.read_text().splitlines()[1:]]
    checks = read(
        path, images=save_images(tmp_path, [f"part_{n % 2}/images/{i}.png" for n, i in enumerate(ids)])
    ).checks
    assert checks.images == len(ids)
    assert set(names) <= set(checks.classes)
    assert checks.multi_label == ("2017" in name or "nih" in name)
    assert checks.columns["group"] == grouped


def test_breastmnist(real_data):
    path = real_data / "formats" / "breastmnist.npz"
    loaded = read(path, size=28)
    assert np.array_equal(loaded.test.pixels[:][..., 0], np.load(path)["test_images"])
    assert np.array_equal(loaded.test.labels.best, np.load(path)["test_labels"])


@pytest.mark.parametrize(
    "folders",
    [["images"], ["images_001", "images_002"], ["HAM10000_images_part_1", "HAM10000_images_part_2"]],
)
def test_the_folders_of_a_download_are_not_taken_for_classes(tmp_path, folders):
    save_images(tmp_path, [f"{folder}/{number}.png" for folder in folders for number in range(3)])
    (tmp_path / "metadata.csv").write_text("image,label")
    with pytest.raises(PseudotError, match=r"give a table of labels, such as .*metadata\.csv"):
        read(tmp_path)
