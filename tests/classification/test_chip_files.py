import numpy as np
import pytest

from irsight.classification.chip_files import crop_chip, format_chip_name, parse_chip_name


@pytest.mark.parametrize("label", ["person", "fishing_boat", "../a b", "rådyr", "100%"])
@pytest.mark.parametrize("score", [0.0, 0.734, 1.0])
def test_chip_name_round_trip(label, score):
    name = format_chip_name("quay__east_000012", label, score)
    assert "/" not in name
    assert parse_chip_name(name) == ("quay__east_000012", label, score)


def test_copied_file_keeps_its_metadata():
    assert parse_chip_name("quay_3__person_0.500 (copy).png") == ("quay_3", "person", 0.5)


@pytest.mark.parametrize("name", ["0001.png", "quay__person_7.png", "quay__person_1.500.png"])
def test_other_names_have_no_metadata(name):
    assert parse_chip_name(name) is None


def test_crop_includes_context_and_replicates_the_border():
    image = np.arange(100 * 100).reshape(100, 100)
    assert np.array_equal(crop_chip(image, [40, 30, 20, 40]), image[22:78, 36:64])
    assert np.array_equal(crop_chip(image, [0, 0, 2, 2]), np.pad(image, 7, "edge")[:16, :16])
