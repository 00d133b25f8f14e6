"""Directories and lists of files as sources."""

import os
from pathlib import Path

import numpy as np
import pytest

import irsight
from irsight import InputError
from irsight.utils.directories import find_files
from tests.support.camera_files import (
    create_dji_jpeg,
    create_fff_block,
    encode_image,
    render_scene,
    write_file,
)

SCENE = render_scene(40, 56)
PNG = encode_image(".png", SCENE)


def list_source_names(source):
    return [Path(frame.source).name for frame in source]


def test_files_are_read_in_natural_order_and_bad_ones_are_counted(tmp_path, caplog):
    names = ["f1.png", "F2.PNG", "f9.tif", "f10.png", "f010b.png"]
    for index, name in enumerate(names):
        write_file(tmp_path, name, encode_image(".png", SCENE[: 20 if index == 3 else 40]))
    for name in (".DS_Store", "Thumbs.db", "._f1.png", "__MACOSX/f1.png"):
        write_file(tmp_path, name, b"metadata")
    assert [path.name for path in find_files(tmp_path)] == names
    write_file(tmp_path, "f3.png", b"")
    write_file(tmp_path, "f4.png", encode_image(".png", SCENE[:4]))
    (tmp_path / "f5.png").symlink_to("missing")
    os.mkfifo(tmp_path / "f6.png")
    source = irsight.open(tmp_path)
    frames = list(source)
    assert list_source_names(frames) == names and [frame.index for frame in frames] == list(range(5))
    assert [frame.cut for frame in frames] == [False, False, False, True, True]
    assert [frame.skips_frames for frame in frames] == [True, False, True, False, True]
    assert [frame.time for frame in frames] == pytest.approx(np.arange(5) / 30)
    assert source.failures == len(caplog.records) == 4 and "f3.png: the file is empty" in caplog.text


def test_subdirectories_are_read_once_each_if_there_are_no_files_beside_them(tmp_path):
    for name in ("day10/a.png", "day2/a.png"):
        write_file(tmp_path, name, PNG)
    (tmp_path / "loop").symlink_to(tmp_path)
    frames = [(frame.source, frame.cut) for frame in irsight.open(tmp_path)]
    assert frames == [(f"{tmp_path}/day2/a.png", False), (f"{tmp_path}/day10/a.png", True)]


def test_a_directory_without_media_is_rejected_with_its_contents(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        irsight.open(tmp_path / "missing.png")
    write_file(tmp_path, "a.raw", bytes(10))
    with pytest.raises(
        InputError, match=r"no images or videos \(only 1 \.raw\); for raw files give `format`"
    ):
        irsight.open(tmp_path)


def test_every_skipped_file_is_counted_by_extension(tmp_path, caplog):
    for name in ("a.png", "b.raw", "c.IS2", "d.is2", "README", "nested/deeper/e.png"):
        write_file(tmp_path, name, PNG)
    write_file(tmp_path, "f.seq", 3 * create_fff_block(SCENE))
    source = irsight.open(tmp_path)
    assert list_source_names(source) == ["a.png", "f.seq", "f.seq", "f.seq"] and not source.failures
    assert source.counts.skipped == {".is2": 2, ".raw": 1, "": 1, ".png": 1}
    assert "skipping 5 files (2 .is2, 1 .raw, 1 without extension, 1 .png)" in caplog.text


def test_temperature_tables_are_read_only_where_there_is_no_other_media(tmp_path):
    write_file(tmp_path, "a.csv", (b"20.5," * 32 + b"\n") * 24)
    write_file(tmp_path, "log.csv", b"time,lat,lon\n0,1,2\n")
    assert list_source_names(irsight.open(tmp_path)) == ["a.csv"]
    write_file(tmp_path, "a.png", PNG)
    assert list_source_names(irsight.open(tmp_path)) == ["a.png"]


@pytest.mark.parametrize(
    ("thermal_name", "visible_names", "visible_width"),
    [
        (
            "DJI_20220224170137_0001_T.JPG",
            ["DJI_20220224170136_0001_W.JPG", "DJI_20220224170137_0001_Z.JPG"],
            64,
        ),
        ("DJI_0001_THRM.jpg", ["DJI_0001_WIDE.jpg"], 64),
        ("DJI_0001.jpg", ["DJI_0002.jpg"], 4000),
    ],
)
def test_visible_light_twins_are_skipped_and_counted(
    tmp_path, caplog, thermal_name, visible_names, visible_width
):
    write_file(tmp_path / "DCIM/100MEDIA", thermal_name, create_dji_jpeg(np.ones((512, 640)), SCENE))
    for name in visible_names:
        write_file(
            tmp_path / "DCIM/100MEDIA", name, encode_image(".jpg", np.zeros((16, visible_width), np.uint8))
        )
    source = irsight.open(tmp_path)
    assert list_source_names(source) == [thermal_name] and not source.failures
    assert f"skipping {len(visible_names)} visible-light file" in caplog.text


def test_a_list_of_files_is_read_in_the_given_order(tmp_path):
    paths = [write_file(tmp_path, name, PNG) for name in ("b.png", "a.png")]
    assert list_source_names(irsight.open(paths)) == ["b.png", "a.png"]
    with pytest.raises(InputError, match="empty"):
        irsight.open([])
