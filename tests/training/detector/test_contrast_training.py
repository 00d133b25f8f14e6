import cv2
import numpy as np

from irsight.imaging.normalisation import IntensityNormaliser
from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.training.detector.contrast import LOW_GAIN_NORMALISER, fit_contrast_finder
from irsight_export.training.detector.train import train_detector


def write_cold_point_frames(directory, frame_count):
    y, x = np.mgrid[:160, :200]
    frames = []
    for index in range(frame_count):
        centre_x, centre_y = 40 + 10 * index, 50 + 5 * index
        distance = np.hypot(x - centre_x, y - centre_y)
        image = 230 - 150 * np.exp(-((distance / 2) ** 2)) - 25 * np.exp(-((distance / 12) ** 2))
        cv2.imwrite(str(path := directory / f"{index}.png"), image.astype(np.uint16))
        box = np.float32([[centre_x - 2, centre_y - 2, 5, 5]])
        frames.append(
            LabelledFrame(path.name, str(index), 0, box, np.zeros(1, int), path=path, size=(200, 160))
        )
    return frames


def test_fit_selects_the_polarity_and_the_normaliser_that_separates_a_point_from_its_halo(tmp_path):
    normalisers = [IntensityNormaliser(), LOW_GAIN_NORMALISER]
    finder, normaliser = fit_contrast_finder(write_cold_point_frames(tmp_path, 6), normalisers)
    assert (finder.polarity, normaliser) == ("cold", LOW_GAIN_NORMALISER)


def test_point_targets_get_the_contrast_finder_and_a_recogniser(tmp_path):
    model = train_detector(write_cold_point_frames(tmp_path, 10), ["point"], effort=0.01)
    assert model.finder.kind == "contrast"
    assert model.recogniser.classes == ("point", "background")
