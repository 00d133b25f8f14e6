"""Temperatures as FLIR Tools, spreadsheets and MLX90640 sketches save them."""

import numpy as np
import pytest

import irsight
from irsight import InputError
from tests.support.camera_files import read_until_error, render_scene, write_file

CELSIUS = np.round(render_scene(24, 32) / 7 - 5, 2)
STACK = np.stack([CELSIUS, CELSIUS + 1, CELSIUS + 2])


def format_rows(values, separator=",", decimal_mark=".", prefix="", suffix="", quote=""):
    cells = ([f"{quote}{value:.2f}{quote}".replace(".", decimal_mark) for value in row] for row in values)
    return "".join(prefix + separator.join(row) + suffix + "\n" for row in cells)


def read_celsius(tmp_path, text, **options):
    path = write_file(tmp_path, "a.csv", text if isinstance(text, bytes) else text.encode())
    frames = irsight.open(path, **options)
    return np.array([np.vectorize(frame.radiometry.celsius)(frame.image) for frame in frames])


SINGLE_FRAMES = {
    "comma": format_rows(CELSIUS),
    "comma-space": format_rows(CELSIUS, ", ", suffix=", "),
    "semicolon": format_rows(CELSIUS, ";"),
    "decimal-comma": format_rows(CELSIUS, ";", ","),
    "decimal-comma-with-spaces": format_rows(CELSIUS, " ; ", ","),
    "quoted-decimal-comma": format_rows(CELSIUS, ",", ",", quote='"'),
    "tab": format_rows(CELSIUS, "\t", ","),
    "space": format_rows(CELSIUS, "  ", prefix=" "),
    "windows": "\ufeff" + format_rows(CELSIUS).replace("\n", "\r\r\n").rstrip(),
    "flir-tools": "File: C:\\IR_0042.jpg\n\nFrame 1" + format_rows(CELSIUS, prefix=","),
    "parameters": ("Emissivity;0,95\nRefl. temp.;20,0 °C\n;;;\n" + format_rows(CELSIUS, ";", ",")).encode(
        "cp1252"
    ),
    "pandas": f",{','.join(map(str, range(32)))}\n" + format_rows(np.c_[np.arange(24), CELSIUS]),
    "column-names": ",".join(f"c{index}" for index in range(32)) + "\n" + format_rows(CELSIUS),
    "fahrenheit": "Temperature [°F]\n" + format_rows(CELSIUS * 1.8 + 32),
    "kelvin": "Units = Kelvin\n" + format_rows(CELSIUS + 273.15),
}
SEQUENCES = {
    "frame-per-line": "MLX90640 found\n" + format_rows(STACK.reshape(3, -1), suffix=","),
    "blank-lines": "\n\n".join(map(format_rows, STACK)),
    "contiguous": format_rows(STACK.reshape(-1, 32)),
    "labelled": "".join(f"Frame {index}" + format_rows(each, prefix=",") for index, each in enumerate(STACK)),
}


@pytest.mark.parametrize("name", SINGLE_FRAMES)
def test_every_dialect_gives_the_same_temperatures(tmp_path, name):
    assert read_celsius(tmp_path, SINGLE_FRAMES[name]) == pytest.approx(CELSIUS[None], abs=0.01)


@pytest.mark.parametrize("name", SEQUENCES)
def test_sequences_are_split_into_frames(tmp_path, name):
    assert read_celsius(tmp_path, SEQUENCES[name]) == pytest.approx(STACK, abs=0.01)


@pytest.mark.parametrize("name", SEQUENCES)
@pytest.mark.parametrize("lost_characters", [30, 150, 1000])
def test_a_truncated_sequence_gives_its_whole_frames_and_then_an_error(tmp_path, name, lost_characters):
    path = write_file(tmp_path, "a.csv", SEQUENCES[name][:-lost_characters].encode())
    frames, message = read_until_error(irsight.open(path))
    assert len(frames) == 2 and "truncated" in message


def test_a_missing_first_value_does_not_remove_its_column(tmp_path):
    text = "," + format_rows(CELSIUS).split(",", 1)[1]
    assert read_celsius(tmp_path, text) == pytest.approx(CELSIUS[None], abs=0.2)


def test_a_timestamp_before_each_frame_sets_its_time(tmp_path):
    times = ("2026-01-01T00:00:00Z", "2026-01-01T00:00:00.500Z", "2026-01-01T00:00:02Z")
    lines = [format_rows([each.ravel()], prefix=f"{time},") for time, each in zip(times, STACK, strict=True)]
    frames = list(irsight.open(write_file(tmp_path, "a.csv", "".join(lines).encode())))
    assert [frame.time for frame in frames] == [0, 0.5, 2] and frames[0].utc == 1767225600


def test_an_image_768_pixels_wide_is_not_taken_for_mlx90640_frames(tmp_path):
    assert read_celsius(tmp_path, format_rows(np.tile(20 + np.sin(np.arange(768) / 50), (32, 1)))).shape == (
        1,
        32,
        768,
    )


def test_values_that_may_not_be_celsius_get_no_temperature_without_units(tmp_path, caplog):
    text = format_rows(CELSIUS + 273.15)
    assert read_celsius(tmp_path, text, units="kelvin") == pytest.approx(CELSIUS[None], abs=0.01)
    assert not caplog.text
    assert next(irsight.open(tmp_path / "a.csv")).radiometry is None and "`units`" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,time\n0,0.1\n", "no table of temperatures"),
        (format_rows(CELSIUS).encode("utf-16"), "UTF-16"),
        (
            format_rows(np.random.default_rng(0).normal(22, 1, (24, 32)), ",", ","),
            "both separator and decimal mark",
        ),
        (format_rows(CELSIUS).replace("\n", "x\n", 1), r"a\.csv:1: could not convert"),
        ("1," * 200_000, "too long"),
    ],
    ids=["other-table", "utf-16", "ambiguous", "text-cell", "long-line"],
)
def test_invalid_tables_are_rejected_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_celsius(tmp_path, text)
