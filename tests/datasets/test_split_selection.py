import pytest

from irsight.core.errors import InputError
from irsight_export.datasets.boxes import read_dataset
from tests.support import label_exports as exports
from tests.support.label_exports import write_image, write_text, write_yolo_frames


def read_stems(root, split):
    return sorted(frame.path.stem for frame in read_dataset(root, split=split).frames)


@pytest.mark.parametrize(
    ("directories", "train", "val"),
    [
        ("train holdout", "train", "holdout"),
        ("Train eval extra", "Train", "eval extra"),
        ("train train2 train_old val", "train", "val"),
        ("train holdout/train", "train", "holdout_train"),
        ("train test_flight", "train", "test_flight"),
        ("train2014 train2017 val2017", "train2014 train2017", "val2017"),
        ("field forest val", "field forest", "val"),
        ("yard_train yard_test", "yard_train", "yard_test"),
        ("train_summer val_winter", "train_summer", "val_winter"),
        ("a/train a/val b/train b/val", "a_train b_train", "a_val b_val"),
        ("train/test_flight train/field val", "train_field train_test_flight", "val"),
        (
            "field test_flight train_station",
            "field test_flight train_station",
            "field test_flight train_station",
        ),
        ("valley contest", "contest valley", "contest valley"),
        ("val", "val", "val"),
    ],
)
def test_directory_names_select_the_split(directories, train, val, tmp_path):
    write_yolo_frames(tmp_path, *directories.split())
    assert (read_stems(tmp_path, "train"), read_stems(tmp_path, "val")) == (train.split(), val.split())


def test_skipped_and_ambiguous_directories_are_logged(tmp_path, caplog):
    write_yolo_frames(tmp_path / "a", "train", "holdout")
    write_yolo_frames(tmp_path / "b", "train_station", "test_flight")
    read_dataset(tmp_path / "a")
    read_dataset(tmp_path / "b")
    assert "skipped 1 file outside the splits" in caplog.text
    assert "test_flight and train_station are not read as splits" in caplog.text


def test_yaml_overrides_directory_names(tmp_path):
    write_yolo_frames(tmp_path, "north", "south", "east", "train")
    write_text(tmp_path / "data.yaml", "train: [images/north]\nval: images/south\nnames: [deer]")
    assert (read_stems(tmp_path, "train"), read_stems(tmp_path, "val")) == (["north"], ["south"])


def test_coco_file_beside_train_is_not_training_data(tmp_path):
    for name in ("train", "holdout"):
        write_image(tmp_path / f"images/{name}.png")
        write_text(tmp_path / f"annotations/{name}.json", exports.format_coco({f"{name}.png": []}))
    assert (read_stems(tmp_path, "train"), read_stems(tmp_path, "val")) == (["train"], ["holdout"])


def test_absent_split_is_rejected(tmp_path):
    exports.export_ultralytics(tmp_path)
    with pytest.raises(InputError, match="has the splits train and val but no test"):
        read_dataset(tmp_path, split="test")
