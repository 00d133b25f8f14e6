import sys

import cv2
import numpy as np
import pytest

from irsight.core.errors import InputError
from irsight.imaging.polarity import PolarityDetector
from irsight_export.datasets import text_files
from irsight_export.datasets.boxes import NoBoxesError, load_images, read_dataset
from tests.support import label_exports as exports
from tests.support.label_exports import get_expected_labels, list_labels, write_image, write_text


@pytest.mark.parametrize("export", exports.EXPORTS_WITH_SPLITS + exports.EXPORTS_WITHOUT_SPLITS)
def test_each_export_gives_the_same_boxes_in_capture_order(export, tmp_path):
    export(tmp_path)
    for split in exports.SPLITS if export in exports.EXPORTS_WITH_SPLITS else ["train"]:
        data = read_dataset(tmp_path, split=split)
        assert (data.classes, data.problems) == (("car", "person"), ())
        assert list_labels(data) == get_expected_labels(split)
        assert all(frame.complete for frame in data.frames)
        assert {image.shape for image in load_images(data.frames)} == {(40, 80)}


@pytest.mark.parametrize("export", exports.EXPORTS_WITH_SPLITS)
def test_byte_order_marks_crlf_and_macos_metadata_change_nothing(export, tmp_path):
    export(tmp_path)
    for file in [file for file in tmp_path.rglob("*.*") if file.suffix.lower() not in (".jpg", ".png")]:
        file.write_bytes(b"\xef\xbb\xbf" + (file.read_bytes() + b"\n\n").replace(b"\n", b" \r\n"))
        file.with_name("._" + file.name).write_bytes(b"\0\5\x16\7\xff")
    data = read_dataset(tmp_path, split="val")
    assert (data.problems, list_labels(data)) == ((), get_expected_labels("val"))


@pytest.mark.parametrize(
    ("export", "pattern"),
    [
        (exports.export_ultralytics, "*.yaml"),
        (exports.export_cvat_coco, "*.json"),
        (exports.export_pascal_voc, "*.xml"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_equals_utf8(export, pattern, encoding, tmp_path):
    export(tmp_path)
    for file in tmp_path.rglob(pattern):
        file.write_text("\ufeff" + file.read_text(), encoding)
    assert list_labels(read_dataset(tmp_path, split="val")) == get_expected_labels("val")


@pytest.mark.parametrize(
    ("export", "relative_path"),
    [
        (exports.export_roboflow_yolo, "valid"),
        (exports.export_roboflow_yolo, "valid/images"),
        (exports.export_roboflow_coco, "valid"),
        (exports.export_roboflow_coco, "valid/_annotations.coco.json"),
        (exports.export_ultralytics, "images/val"),
        (exports.export_ultralytics, "labels/val"),
        (exports.export_cvat_yolo, "obj_Validation_data"),
        (exports.export_cvat_coco, "annotations/instances_Validation.json"),
        (exports.export_cvat_coco, "images/Validation"),
    ],
)
def test_path_to_one_split_reads_that_split(export, relative_path, tmp_path):
    export(tmp_path)
    assert list_labels(read_dataset(tmp_path / relative_path)) == get_expected_labels("val")


def test_black_hot_images_are_loaded_as_run_sees_them(tmp_path, monkeypatch):
    exports.export_cvat_coco(tmp_path)
    monkeypatch.setattr(PolarityDetector, "detect_black_hot", lambda *_: True)
    assert [image[0, 0] for image in load_images(read_dataset(tmp_path).frames)] == [255 - 90] * 3


def test_image_that_became_unreadable_is_named(tmp_path):
    exports.export_cvat_coco(tmp_path)
    frames = read_dataset(tmp_path).frames
    frames[1].path.write_bytes(b"x")
    with pytest.raises(InputError, match=r"a_2\.png: cannot be read"):
        list(load_images(frames))


def test_truncated_and_resized_images_are_skipped(tmp_path):
    exports.export_cvat_coco(tmp_path)
    truncated = tmp_path / "images/Train/a_2.png"
    truncated.write_bytes(truncated.read_bytes()[:60])
    cv2.imwrite(str(tmp_path / "images/Train/a_10.png"), np.zeros((20, 40), np.uint8))
    data = read_dataset(tmp_path)
    assert list_labels(data) == get_expected_labels("train")[:1]
    assert "a_2.png" in data.problems[0] and "labelled at 80x40 but a_10.png is 40x20" in data.problems[1]


@pytest.mark.parametrize(
    ("export", "file", "text", "message"),
    [
        (
            exports.export_roboflow_coco,
            "train/_annotations.coco.json",
            '{"images": [\n{"file_name"',
            "json:2: invalid JSON",
        ),
        (
            exports.export_roboflow_coco,
            "train/_annotations.coco.json",
            '{"images": ["file_name"]}',
            "COCO's structure",
        ),
        (exports.export_roboflow_yolo, "data.yaml", "nc: 2\nnames: [a\nb: ]:", "yaml:3: invalid YAML"),
        (exports.export_roboflow_yolo, "data.yaml", "names: car", "not a list of classes"),
        (exports.export_roboflow_yolo, "data.yaml", "a: &a [x]\nnames: [*a, *a]", "not a list of classes"),
    ],
)
def test_invalid_file_is_named(export, file, text, message, tmp_path):
    export(tmp_path)
    write_text(tmp_path / file, text)
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path)


def test_path_without_a_data_set_gets_a_remedy(tmp_path):
    write_image(tmp_path / "a.png")
    with pytest.raises(NoBoxesError, match="export in one of these formats"):
        read_dataset(tmp_path)
    with pytest.raises(InputError, match="extract it"):
        read_dataset(write_text(tmp_path / "export.zip", "PK"))
    with pytest.raises(InputError, match="no such directory"):
        read_dataset(tmp_path / "absent")


def test_oversized_label_file_is_rejected(tmp_path, monkeypatch):
    exports.export_cvat_coco(tmp_path)
    monkeypatch.setattr(text_files, "MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="exceeds the limit"):
        read_dataset(tmp_path)


def test_control_characters_are_removed_from_class_names_and_problems(tmp_path):
    exports.write_yolo_frames(tmp_path, "a")
    write_text(tmp_path / "classes.txt", "\x1b[31mdeer\x07")
    write_text(tmp_path / "labels/a/\x1b[2J.txt", "0 .5 .5 .1 .1")
    data = read_dataset(tmp_path)
    assert data.classes == ("[31mdeer",)
    assert len(data.problems) == 1 and data.problems[0].isprintable()


def write_clips(root, label_format, clip_count):
    """Write clips that all use the same two file names."""
    names = [f"clip{index}/{number:06}.png" for index in range(clip_count) for number in (1, 2)]
    labels = [("car", (10, 5, 8, 20))]
    for name in names:
        write_image(root / name)
        if label_format == "yolo":
            write_text((root / name).with_suffix(".txt"), exports.format_yolo(labels))
        elif label_format == "voc":
            write_text((root / name).with_suffix(".xml"), exports.format_voc(name, labels))
        elif label_format == "mot":
            write_text((root / name).with_name("gt.txt"), "1,1,10,5,8,20\n2,1,10,5,8,20")
        elif label_format == "coco per clip":
            write_text(
                (root / name).with_name("labels.json"),
                exports.format_coco({"000001.png": labels, "000002.png": labels}),
            )
    if label_format == "coco":
        write_text(
            root / "labels.json", exports.format_coco({f"/elsewhere/{name}": labels for name in names})
        )


@pytest.mark.parametrize("label_format", ["coco", "coco per clip", "mot", "voc", "yolo"])
def test_function_calls_grow_linearly_with_the_number_of_clips(label_format, tmp_path):
    def count_calls(clip_count):
        write_clips(tmp_path / str(clip_count), label_format, clip_count)
        events = []
        sys.setprofile(lambda _frame, event, _argument: events.append(event))
        try:
            data = read_dataset(tmp_path / str(clip_count))
        finally:
            sys.setprofile(None)
        assert (len(data.frames), data.problems) == (2 * clip_count, ())
        return len(events)

    count_calls(1)  # Imports and compiled patterns are cached from here on.
    assert count_calls(100) < 11 * count_calls(10)
