import cv2
import numpy as np

from irsight.classification.chip_files import crop_chip, parse_chip_name
from irsight_export.review import groups as groups_module
from irsight_export.review.groups import group_detections


def test_static_and_slowly_moving_targets_each_form_one_group(create_frames):
    frames = [[(20, 20, "person", 0.6), (100 + index, 100, "person", 0.9)] for index in range(40)]
    (static, moving), detection_count = group_detections(create_frames(frames))
    assert (static.detection_count, moving.detection_count, detection_count) == (40, 40, 80)
    assert [parse_chip_name(name) for name, _ in static.chips] == [
        (f"{static.id}_{index:06d}", "person", 0.6) for index in (0, 16, 32)
    ]


def test_other_position_label_or_appearance_starts_a_group(create_frames):
    targets = [
        (20, 20, "person", 0.5),
        (200, 20, "person", 0.5),
        (20, 20, "animal", 0.5),
        (20, 20, "person", 0.5),
    ]
    frames = list(create_frames([target] for target in targets))
    frames[-1].normalised_image[20:30, 20:28] = 0
    assert len(group_detections(frames)[0]) == 4


def test_chip_is_what_the_recogniser_crops(create_frames):
    (frame,) = create_frames([[(0, 0, "person", 0.5)]])
    (group,), _ = group_detections([frame])
    chip = cv2.imdecode(np.frombuffer(group.chips[0][1], np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(chip, crop_chip(frame.normalised_image, np.array(frame.targets[0].box)))


def test_order_alternates_between_uncertain_and_confident_and_prefers_novel_groups(create_frames):
    recurring = [[(20, 20, "recurring", 0.5)]] * 10
    frames = list(
        create_frames(
            [[(60, 20, "sure", 0.99), (100, 20, "once", 0.5), (140, 20, "novel", 0.99)], *recurring]
        )
    )
    frames[0].normalised_image[10:40, 130:160] = np.arange(30) * 8
    labels = [group.first_target.label for group in group_detections(frames)[0]]
    assert labels == ["recurring", "novel", "once", "sure"]


def test_group_count_is_bounded_and_keeps_the_most_informative(create_frames, monkeypatch):
    monkeypatch.setattr(groups_module, "MAX_GROUPS", 4)
    frames = [[(10, 10, "person", 0.5), (20 + 10 * index, 100, "person", 0.99)] for index in range(25)]
    groups, detection_count = group_detections(create_frames(frames))
    assert (len(groups), groups[0].detection_count, detection_count) == (4, 25, 50)
