import shutil

import pytest

from irsight.core.errors import InputError
from irsight_export.datasets.boxes import read_dataset
from tests.support import label_exports as exports
from tests.support.label_exports import list_labels, write_image, write_text, write_yolo_frames


def list_class_names(path):
    return [name for labels in list_labels(read_dataset(path)) for name, _ in labels]


def test_given_yaml_may_describe_another_directory(tmp_path):
    exports.export_ultralytics(tmp_path / "datasets/traffic")
    (tmp_path / "configs").mkdir()
    config = shutil.move(tmp_path / "datasets/traffic/traffic.yaml", tmp_path / "configs")
    assert list_labels(read_dataset(config, split="val")) == exports.get_expected_labels("val")


@pytest.mark.parametrize("parent", ["work", "labels"])
def test_yaml_above_the_data_set_counts_only_if_it_lists_the_images(parent, tmp_path, caplog):
    root = tmp_path / parent / "frames"
    write_yolo_frames(root, "a")
    config = write_text(root.parent / "coco8.yaml", "names: [person, car]")
    assert list_class_names(root) == ["0"] and "coco8.yaml is outside the data set" in caplog.text
    write_text(config, "train: frames/images\nnames: [person, car]")
    assert list_class_names(root) == ["person"]
    write_text(root / "classes.txt", "deer")
    assert list_class_names(root) == ["deer"]


def test_each_site_uses_its_own_class_list(tmp_path):
    for site, names in (("north", "deer"), ("south", "fox\ndeer")):
        write_yolo_frames(tmp_path / site, "a")
        write_text(tmp_path / site / "classes.txt", names)
    assert list_class_names(tmp_path) == ["deer", "fox"]


def test_contradictory_yaml_files_are_both_named(tmp_path):
    write_yolo_frames(tmp_path, "a")
    write_text(tmp_path / "one.yaml", "names: [deer]")
    write_text(tmp_path / "two.yaml", "names: [fox]")
    with pytest.raises(InputError, match=r"one\.yaml and .*two\.yaml name different classes"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("classes.txt", "person\n\ncar\n", "car"),
        ("classes.txt", "#1 boat\nC#\nbuoy #2\n", "buoy #2"),
        ("data.yaml", "Names: [a, no, C#]  # three", "C#"),
        ("data.yaml", "NAMES:\n  0: a # first\n  2: 'boat #2'", "boat #2"),
    ],
)
def test_class_number_is_the_position_in_the_list(file, text, expected, tmp_path):
    write_yolo_frames(tmp_path, "a", text="2 .5 .5 .1 .5")
    write_text(tmp_path / file, text)
    assert list_class_names(tmp_path) == [expected]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("classes.txt", "person\n\ncar\n", "classes.txt:2: this line is blank"),
        ("classes.txt", "\n", "classes.txt: is empty"),
        ("data.yaml", "", "data.yaml: is empty"),
        ("classes.txt", "# my classes\nperson\ncar", "classes.txt:1: .* could be a comment or a class"),
        ("data.yaml", "names:\n  0: boat #1\n  1: boat #2", "two classes are named 'boat'"),
    ],
)
def test_ambiguous_class_list_is_rejected(file, text, message, tmp_path):
    write_yolo_frames(tmp_path, "a", text="1 .5 .5 .1 .5")
    write_text(tmp_path / file, text)
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path)


def test_class_without_a_name_is_unknown(tmp_path):
    exports.export_ultralytics(tmp_path)
    write_text(tmp_path / "traffic.yaml", "names:\n  0:\n  1: person\n")
    data = read_dataset(tmp_path, split="val")
    assert (data.classes, list_labels(data)) == (("person",), [exports.get_expected_labels("val")[0], []])
    assert "b_7.txt:1: unknown class 0" in data.problems[0]


@pytest.mark.parametrize(
    ("first", "second"), [("images/a/a.png", "images/a/a.tif"), ("labels/a/a.txt", "images/a/a.txt")]
)
def test_files_with_the_same_stem_are_both_named(first, second, tmp_path):
    write_yolo_frames(tmp_path, "a", "b")
    shutil.copy(tmp_path / first, tmp_path / second)
    data = read_dataset(tmp_path)
    (problem,) = data.problems
    assert first in problem and second in problem
    assert [frame.path.stem for frame in data.frames] == ["b"]


def test_invalid_labels_are_reported_by_file_and_line(tmp_path, caplog):
    exports.export_ultralytics(tmp_path)
    lines = [
        "1 .5 .5 .1 .5",
        "",
        "1 3 3 .1 .1",
        "1 .5 .5 0 .1",
        "7 .2 .2 .1 .1",
        "1 .5 .5",
        "0 .95 .5 .2 .5",
        "0 nan 0 1 1",
    ]
    file = write_text(tmp_path / "labels/val/a_1.txt", "\n".join(lines))
    orphan = write_text(tmp_path / "labels/val/orphan.txt", lines[0])
    data = read_dataset(tmp_path, split="val")
    causes = {3: "outside", 4: "no area", 5: "unknown class 7", 6: "expected", 7: "clipped", 8: "not finite"}
    expected = [(f"{file}:{line}: ", cause) for line, cause in causes.items()] + [
        (f"{orphan}:1: ", "missing")
    ]
    for (location, cause), problem in zip(expected, sorted(data.problems), strict=True):
        assert problem.startswith(location) and cause in problem and problem in caplog.text
    assert list_labels(data)[0] == [("person", (36, 10, 8, 20)), ("car", (68, 10, 12, 20))]
    assert data.frames[0].ignore.tolist() == [[12, 6, 8, 4]]
    assert not data.frames[0].complete


@pytest.mark.parametrize(
    "line",
    [
        "0 .5 .5 .1 .5 12",
        "0 .45 .25 .55 .25 .55 .75 .45 .5",
        "0 0,5 0,5 0,1 0,5",
        "0,0.5,0.5,0.1,0.5",
        "0 \uff10\uff0e\uff15 .5 .1 .5",
        "0;0,5;0,5;0,1;0,5",
    ],
)
def test_track_ids_polygons_and_spreadsheet_rows_give_the_box(line, tmp_path):
    write_yolo_frames(tmp_path, "a", text=line)
    assert list_labels(read_dataset(tmp_path)) == [[("0", (36, 10, 8, 20))]]


def test_ignore_classes_apply_to_one_class_or_to_all(tmp_path):
    write_image(tmp_path / "a.png")
    write_text(tmp_path / "a.txt", "".join(f"{number} .5 .5 .1 .5\n" for number in range(4)))
    write_text(tmp_path / "classes.txt", "ignore_person\nperson\nignore\nignore list")
    data = read_dataset(tmp_path)
    assert (data.classes, data.frames[0].ignore_labels.tolist()) == (("person", "ignore list"), [0, -1])


def test_frame_with_a_non_finite_box_is_incomplete(tmp_path):
    write_yolo_frames(tmp_path, "a", text="0 .5 .5 .1 .5\n0 nan .5 .1 .5")
    assert not read_dataset(tmp_path).frames[0].complete
