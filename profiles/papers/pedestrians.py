"""The pedestrian paper: features, then classifiers, from a few infrared chips and many daylight ones."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.metrics import f1_score, roc_auc_score, roc_curve
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from irsight.imaging.normalisation import IntensityNormaliser
from irsight_export.datasets.class_directories import ClassDirectories
from irsight_export.datasets.splits import sample_balanced_rows
from irsight_export.heads.tradaboost import MkTrAdaBoost
from irsight_export.training.classifier.descriptors import fit_descriptor
from profiles.papers.results import Plot, Setup, Table, format_mean

COUNTS = (10, 20, 40, 800)
PLOTTED_COUNT = 20
FUSED = "msmf-clbp+hog-fv"
FEATURES = ("clbp", "hog", "msmf-clbp", "orderless-hog-fv", "hog-fv", "msmf-clbp+orderless-hog-fv", FUSED)
_FALSE_ALARMS = np.geomspace(0.002, 1, 60)


@dataclass(frozen=True)
class Trial:
    primary: tuple[np.ndarray, np.ndarray]
    daylight: tuple[np.ndarray, np.ndarray]
    test: np.ndarray
    seed: int


def _score_tradaboost(trial: Trial, *, use_auxiliary: bool = True, **settings: Any) -> np.ndarray:
    head = MkTrAdaBoost(random_state=trial.seed, **settings)
    head.fit(*trial.primary, auxiliary=trial.daylight if use_auxiliary else None)
    return head.predict_proba(trial.test)[:, 1] - 0.5


def _score_baseline(create_estimator: Callable[[], Any], trial: Trial, *, pool: bool = False) -> np.ndarray:
    estimator = create_estimator()
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=trial.seed)
    data = map(np.concatenate, zip(trial.primary, trial.daylight, strict=True)) if pool else trial.primary
    model = make_pipeline(StandardScaler(), estimator).fit(*data)
    if hasattr(model, "decision_function"):
        return model.decision_function(trial.test)
    return model.predict_proba(trial.test)[:, 1] - 0.5


_score_published = partial(_score_tradaboost, align=False, scarce_count=None, primary_vote=0)
# Each gives a score for every test chip, positive for a pedestrian.
BASELINES = {
    "MK-TrAdaBoost, one kernel of width 4": partial(_score_tradaboost, widths=(4,)),
    "MK-TrAdaBoost as published": partial(_score_published, widths=(0.25, 0.5, 1, 2, 4)),
    "TrAdaBoost": partial(_score_published, widths=(1,)),
    "Infrared-only SVM, our kernel": partial(
        _score_tradaboost, use_auxiliary=False, rounds=1, primary_vote=1
    ),
    "Infrared-only SVM": partial(_score_baseline, partial(SVC, C=10)),
    "Pooled SVM": partial(_score_baseline, partial(SVC, C=10), pool=True),
    "Random forest": partial(_score_baseline, RandomForestClassifier),
    "Naive Bayes": partial(_score_baseline, GaussianNB),
    "Discriminant analysis": partial(_score_baseline, LinearDiscriminantAnalysis),
    "AdaBoost": partial(_score_baseline, AdaBoostClassifier),
    "Nearest neighbours": partial(_score_baseline, KNeighborsClassifier),
}
_PLOTTED_BASELINES = (
    "MK-TrAdaBoost as published",
    "TrAdaBoost",
    "Infrared-only SVM",
    "Pooled SVM",
    "Random forest",
)

Scores = dict[str, dict[int, list[np.ndarray]]]


def run_comparison(setup: Setup) -> Iterator[Table | Plot]:
    (train, labels), (daylight, daylight_labels), (test, expected) = (
        _read_split(setup, part) for part in ("train", "visible", "val")
    )
    features: Scores = defaultdict(lambda: defaultdict(list))
    heads: Scores = defaultdict(lambda: defaultdict(list))
    for count in COUNTS:
        for seed in range(setup.trial_count):
            rows = sample_balanced_rows(labels, count, seed)
            for name in FEATURES:
                describe = fit_descriptor(name, train[rows], labels[rows], rows, seed).describe
                primary, auxiliary = (
                    (describe(train[rows]), labels[rows]),
                    (describe(daylight), daylight_labels),
                )
                trial = Trial(primary, auxiliary, describe(test), seed)
                features[name][count].append(_score_tradaboost(trial))
                if name == FUSED:
                    for baseline, score in BASELINES.items():
                        heads[baseline][count].append(score(trial))
    heads = {"MK-TrAdaBoost": features[FUSED], **heads}
    yield _create_table("pedestrian-features", "Features", features, expected)
    yield _create_roc_plot("pedestrian-features", features, expected)
    yield _create_table("pedestrian-classifiers", "Classifier", heads, expected)
    yield _create_roc_plot(
        "pedestrian-classifiers", {n: heads[n] for n in ("MK-TrAdaBoost", *_PLOTTED_BASELINES)}, expected
    )


def _read_split(setup: Setup, part: str) -> tuple[np.ndarray, np.ndarray]:
    directories = ClassDirectories.find(setup.data / "pedestrian-chips" / part)
    chips = directories.read_chips((64, 32), IntensityNormaliser(), allow_colour=True)
    return chips, directories.map_labels(("background", "pedestrian"))


def _create_table(name: str, title: str, scores: Scores, expected: np.ndarray) -> Table:
    def format_cell(trials: list[np.ndarray]) -> str:
        accuracies = [100 * np.mean((score > 0) == expected) for score in trials]
        f1 = 100 * np.mean([f1_score(expected, score > 0) for score in trials])
        area = 100 * np.mean([roc_auc_score(expected, score) for score in trials])
        return f"{format_mean(accuracies)} / {f1:.1f} / {area:.1f}"

    rows = [(row, *(format_cell(by_count[count]) for count in COUNTS)) for row, by_count in scores.items()]
    return Table(name, (title, *(f"{count} chips" for count in COUNTS)), rows)


def _create_roc_plot(name: str, scores: Scores, expected: np.ndarray) -> Plot:
    lines = {
        row: (
            _FALSE_ALARMS,
            [np.interp(_FALSE_ALARMS, *roc_curve(expected, s)[:2]) for s in by_count[PLOTTED_COUNT]],
        )
        for row, by_count in scores.items()
    }
    return Plot(name, "False positive rate", "True positive rate", lines, log_x=True, y_range=(0.3, 1.01))
