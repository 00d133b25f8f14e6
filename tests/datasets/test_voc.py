import math

import pytest

from irsight_export.datasets.boxes import read_dataset
from tests.support.label_exports import format_voc, list_labels, write_image, write_text

CAR = ("car", (10, 5, 8, 20))


def format_elements(**values):
    return "".join(f"<{tag}>{value}</{tag}>" for tag, value in values.items())


def test_difficult_dont_care_and_background_boxes_are_not_targets(tmp_path):
    write_image(tmp_path / "a.png")
    names = {"Person ": 1, "person": 9, "DontCare": 20, "__background__": 30, "PERSON": 90}
    text = format_voc("a.png", [(name, (x, 1, 5, 5)) for name, x in names.items()])
    file = write_text(tmp_path / "a.xml", text.replace("<difficult>0", "<difficult>1", 1))
    data = read_dataset(tmp_path)
    assert list_labels(data) == [[("PERSON", (9, 1, 5, 5))]]
    assert data.frames[0].ignore[:, 0].tolist() == [1, 20]
    assert data.problems == (f"{file}:7: box is outside the 80x40 frame; skipped",)


@pytest.mark.parametrize(
    ("encoding", "name"), [("GB2312", "行人"), ("Shift_JIS", "人物"), ("ISO-8859-1", "piéton")]
)
def test_declared_encoding_is_used(encoding, name, tmp_path):
    write_image(tmp_path / "a.png")
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + format_voc("a.png", [(name, CAR[1])])
    (tmp_path / "a.xml").write_text(text, encoding)
    assert list_labels(read_dataset(tmp_path)) == [[(name, CAR[1])]]


@pytest.mark.parametrize(
    "geometry",
    [
        format_elements(robndbox=format_elements(cx=40, cy=20, w=20, h=10, angle=math.pi / 2)),
        format_elements(polygon=format_elements(x1=35, y1=20, x2=40, y2=10, x3=45, y3=20, x4=40, y4=30)),
        format_elements(
            bndbox=format_elements(xmin=31, ymin=16, xmax=50, ymax=25),
            attributes=format_elements(attribute=format_elements(name="rotation", value=90)),
        ),
    ],
)
def test_rotated_box_becomes_its_bounds(geometry, tmp_path):
    write_image(tmp_path / "a.png")
    write_text(tmp_path / "a.xml", f"<annotation><object><name>car</name>{geometry}</object></annotation>")
    assert list_labels(read_dataset(tmp_path)) == [[("car", (35, 10, 10, 20))]]


def test_file_name_selects_among_images_with_the_same_stem(tmp_path):
    for name in ("a.png", "a.tif", "b.png", "b.tif"):
        write_image(tmp_path / name)
    write_text(tmp_path / "a.xml", format_voc("a.tif", [CAR]))
    write_text(tmp_path / "b.xml", format_voc("b", [CAR]))
    data = read_dataset(tmp_path)
    assert [frame.path.name for frame in data.frames] == ["a.tif"]
    assert "b.png" in data.problems[0] and "b.tif" in data.problems[0]


def test_shared_annotation_directory_is_paired_with_the_thermal_images(tmp_path):
    for stem, split in (("1", "train"), ("2", "test")):
        write_text(tmp_path / f"Annotations/{stem}.xml", format_voc(f"{stem}.png", [CAR]))
        for band in ("infrared", "visible"):
            write_image(tmp_path / band / split / f"{stem}.png")
    assert [frame.path for frame in read_dataset(tmp_path).frames] == [tmp_path / "infrared/train/1.png"]


def test_invalid_xml_is_reported_and_external_entities_are_not_read(tmp_path):
    for name in ("a.png", "b.png"):
        write_image(tmp_path / name)
    secret = write_text(tmp_path / "secret", "password")
    doctype = f'<!DOCTYPE annotation [<!ENTITY name SYSTEM "{secret}">]>'
    write_text(tmp_path / "a.xml", doctype + format_voc("a.png", [CAR, ("&name;", CAR[1])]))
    write_text(tmp_path / "b.xml", "<annotation>\n<object>")
    data = read_dataset(tmp_path)
    assert data.classes == ("car",)
    assert "b.xml:2: invalid XML" in data.problems[1]
