import json
import math

import pytest

from irsight.core.errors import InputError
from irsight_export.datasets.boxes import read_dataset
from tests.support import label_exports as exports
from tests.support.label_exports import format_coco, list_labels, write_image, write_text

CAR = ("car", (10, 5, 8, 20))


def test_crowds_are_ignored_for_their_class_and_problems_have_line_numbers(tmp_path):
    exports.export_roboflow_coco(tmp_path)
    file = tmp_path / "train/_annotations.coco.json"
    content = json.loads(file.read_text())
    content["annotations"][1]["iscrowd"] = 1
    content["annotations"][2]["bbox"] = [5, 5, -3, 4]
    content["images"].append({"id": 9, "file_name": "absent.jpg"})
    lines = write_text(file, json.dumps(content, indent=1)).read_text().split("\n")
    data = read_dataset(tmp_path)
    first, empty, invalid = data.frames
    assert (len(first.boxes), first.ignore.tolist()) == (1, [[40, 10, 30, 10]])
    assert first.ignore_labels.tolist() == [0]
    assert empty.complete and not invalid.complete
    image_line, box_line = (int(problem.split(":")[1]) for problem in data.problems)
    assert "absent.jpg" in lines[image_line - 1] and "-3" in lines[box_line + 2]


def test_variant_keys_are_read_and_unknown_keys_are_rejected(tmp_path):
    write_image(tmp_path / "a.png")
    text = format_coco({"a.png": [CAR]}).replace("file_name", "filename")
    write_text(tmp_path / "labels.json", text.replace("annotations", "annotation"))
    assert list_labels(read_dataset(tmp_path)) == [[CAR]]
    write_text(tmp_path / "labels.json", text.replace("annotations", "objects"))
    with pytest.raises(InputError, match="annotations"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"bbox": [40, 20, 20, 10, 0]}, (30, 15, 20, 10)),
        ({"bbox": [40, 20, 20, 10, math.atan2(4, 3)]}, (30, 9, 20, 22)),
        ({"bbox": [40, 20, 20, 10, -90]}, (35, 10, 10, 20)),
        ({"bbox": [2, 20, 20, 10, math.pi / 2]}, (0, 10, 7, 20)),
        ({"bbox": [30, 15, 20, 10], "attributes": {"rotation": 90.0}}, (35, 10, 10, 20)),
    ],
)
def test_rotated_box_becomes_its_bounds(fields, expected, tmp_path):
    write_image(tmp_path / "a.png")
    content = json.loads(format_coco({"a.png": [CAR]}))
    content["annotations"][0] |= fields
    write_text(tmp_path / "labels.json", json.dumps(content))
    data = read_dataset(tmp_path)
    assert (list_labels(data), data.problems) == ([[("car", expected)]], ())


def test_flir_adas_layout_gives_the_thermal_set(tmp_path):
    names = [
        f"data/video-abc-frame-{number:06}-{letter * 17}.jpg" for number, letter in ((10, "z"), (20, "b"))
    ]
    for band in ("thermal", "rgb"):
        for directory in (f"images_{band}_train", f"images_{band}_val", f"video_{band}_test"):
            for name in names:
                write_image(tmp_path / directory / name)
            write_text(tmp_path / directory / "coco.json", format_coco({name: [CAR] for name in names}))
            write_text(tmp_path / directory / "index.json", '{"frames": [{"images": 1, "filename": "a"}]}')
    for split in ("train", "val"):
        frames = read_dataset(tmp_path, split=split).frames
        assert [frame.path for frame in frames] == [
            tmp_path / f"images_thermal_{split}" / name for name in names
        ]
        assert frames[0].sequence == frames[1].sequence
    assert len(read_dataset(tmp_path / "images_rgb_val").frames) == 2


def test_image_of_another_clip_or_split_is_not_substituted(tmp_path):
    for name in ("train/a/1.png", "train/b/2.png", "val/3.png"):
        write_image(tmp_path / name)
    images = {name: [CAR] for name in ("a/1.png", "a/2.png", "3.png")}
    write_text(tmp_path / "train.json", format_coco(images))
    data = read_dataset(tmp_path)
    assert [frame.path.name for frame in data.frames] == ["1.png"]
    assert ["is missing" in problem for problem in data.problems] == [True, True]


def test_ambiguous_file_name_is_rejected(tmp_path):
    for name in ("a/1.png", "b/1.png"):
        write_image(tmp_path / name)
    write_text(tmp_path / "labels.json", format_coco({"1.png": [CAR]}))
    with pytest.raises(InputError, match=r"could be .*a/1\.png or .*b/1\.png"):
        read_dataset(tmp_path)
