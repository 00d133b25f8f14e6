import cv2
import numpy as np
import pytest

from irsight.core.errors import InputError
from irsight_export.datasets.boxes import load_images, read_dataset
from tests.support.label_exports import list_labels, write_image, write_text

ROWS = """1,4,11,6,8,20,1,2,1
2,4,77,6,8,20,1,2,1
2,5,31,6,8,8,0,1,1
4,6,1,1,5,5,1,1,1
9,4,1,1,5,5,1,2,1
"""


@pytest.mark.parametrize("layout", ["video", "benchmark", "cvat"])
def test_clip_gives_zero_based_boxes_tracks_and_times(layout, tmp_path):
    file = write_text(tmp_path / ("clip.txt" if layout == "video" else "gt/gt.txt"), ROWS)
    write_text(file.with_name("labels.txt"), "car\nperson\n")
    images = [np.full((40, 80), 40 * number, np.uint8) for number in range(1, 5)]
    if layout == "video":
        writer = cv2.VideoWriter(
            str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"FFV1"), 10, (80, 40), False
        )
        for image in images:
            writer.write(image)
        writer.release()
    else:
        write_text(tmp_path / "seqinfo.ini", "[Sequence]\nframeRate=10\n")
        (tmp_path / "img1").mkdir()
        for index, image in enumerate(images):
            name = f"{index + 1:06}.jpg" if layout == "benchmark" else f"frame_{index:06}.PNG"
            cv2.imwrite(str(tmp_path / "img1" / name), image)
    data = read_dataset(tmp_path)
    assert list_labels(data) == [
        [("person", (10, 5, 8, 20))],
        [("person", (76, 5, 4, 20))],
        [],
        [("car", (0, 0, 5, 5))],
    ]
    assert [frame.tracks.tolist() for frame in data.frames] == [[4], [4], [], [6]]
    assert [frame.complete for frame in data.frames] == [True, True, False, True]
    assert [frame.time for frame in data.frames] == pytest.approx([0, 0.1, 0.2, 0.3])
    assert (data.frames[1].ignore.tolist(), data.frames[1].ignore_labels.tolist()) == ([[30, 5, 8, 8]], [-1])
    assert data.frames[1].mot_rows.boxes.tolist() == [[76, 5, 8, 20], [30, 5, 8, 8]]
    assert [problem.split(" is missing")[0] for problem in data.problems] == [f"{file}:5: frame 9"]
    assert [image[0, 0] for image in load_images([data.frames[index] for index in (1, 3, 0)])] == [
        80,
        160,
        40,
    ]


@pytest.mark.parametrize(
    "row",
    [
        "1,1,2.5,3,4,5.25",
        "1, 1, 2.5, 3, 4, 5.25",
        "1;1;2,5;3;4;5,25",
        "1\t1\t2,5\t3\t4\t5,25",
        "1 1 2.5 3 4 5.25",
    ],
)
def test_spreadsheet_separators_and_decimal_commas(row, tmp_path):
    write_image(tmp_path / "img1/000001.png")
    write_text(tmp_path / "gt.txt", row)
    assert list_labels(read_dataset(tmp_path)) == [[("target", (1.5, 2, 4, 5.25))]]


@pytest.mark.parametrize(("text", "message"), [("", "no usable frame"), ("0,1,1,1,4,4", "start at 1, not 0")])
def test_empty_or_zero_based_file_is_rejected(text, message, tmp_path):
    write_image(tmp_path / "img1/000001.png")
    write_text(tmp_path / "gt.txt", text)
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path)


def test_blank_line_in_the_class_list_keeps_later_numbers(tmp_path):
    write_image(tmp_path / "img1/000001.png")
    write_text(tmp_path / "gt.txt", "1,1,1,1,4,4,1,3,1")
    write_text(tmp_path / "labels.txt", "person\n\ncar\nbus")
    assert list_labels(read_dataset(tmp_path)) == [[("car", (0, 0, 4, 4))]]


def test_videos_with_the_same_stem_are_both_named(tmp_path):
    for name in ("clip.avi", "clip.mp4", "clip.txt"):
        write_text(tmp_path / name, "1,1,1,1,4,4")
    with pytest.raises(InputError, match=r"clip\.avi: has the same stem as .*clip\.mp4"):
        read_dataset(tmp_path)
