"""Score the labels of `irsight dataset --teacher` against a data set's own labels of the same images.

python -m profiles.teacher TEACHER_DIRECTORY LABELLED_DIRECTORY
"""

import argparse

import numpy as np

from irsight_export.datasets.boxes import read_dataset
from irsight_export.evaluation.matching import compute_centre_offsets, match_centres


def main() -> None:
    """Print the precision and recall, matched by centre, of each class that both data sets have."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("teacher_directory")
    parser.add_argument("labelled_directory")
    arguments = parser.parse_args()
    teacher, reference = read_dataset(arguments.teacher_directory), read_dataset(arguments.labelled_directory)
    reference_frames = {frame.path.stem: frame for frame in reference.frames}
    for name in sorted(set(teacher.classes) & set(reference.classes)):
        label = teacher.classes.index(name)
        target_count = box_count = matched_count = ignored_count = 0
        for frame in teacher.frames:
            reference_frame = reference_frames[frame.path.stem]
            targets = reference_frame.boxes[reference_frame.labels == reference.classes.index(name)]
            boxes, regions = frame.boxes[frame.labels == label], frame.ignore[frame.ignore_labels == label]
            matches = match_centres(boxes, np.ones(len(boxes)), targets, np.zeros((0, 4)))
            unmatched = np.delete(targets, matches[matches >= 0], axis=0)
            target_count, box_count = target_count + len(targets), box_count + len(boxes)
            matched_count += len(targets) - len(unmatched)
            ignored_count += compute_centre_offsets(unmatched, regions)[0].any(axis=1).sum()
        print(
            f"{name}: {len(teacher.frames)} frames, {target_count} targets; "
            f"precision {matched_count / box_count:.0%}, recall {matched_count / target_count:.0%}, "
            f"in ignored regions {ignored_count / target_count:.0%}"
        )


if __name__ == "__main__":
    main()
