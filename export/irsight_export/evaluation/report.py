"""An evaluation as one self-contained HTML page."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from irsight import report
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.report import Markup, Series
from irsight.report.charts import SERIES_COLOURS
from irsight_export.evaluation import galleries, tables
from irsight_export.evaluation.classification_metrics import compute_roc
from irsight_export.evaluation.detection_metrics import (
    RECALL_LEVELS,
    create_class_curve,
    create_detection_curve,
)
from irsight_export.evaluation.detector import FALSE_ALARM_RATES, DetectorEvaluation
from irsight_export.evaluation.matching import Comparison

if TYPE_CHECKING:
    from irsight_export.evaluation.classifier import ClassifierEvaluation

_UNIT_RANGE = (0.0, 1.0)
_THUMBNAIL_COLUMN_WIDTH = 150


def _render_page(figures: tables.Figures, *sections: Markup) -> bytes:
    before, option, after = tables.format_suggestion(figures).partition("--min-score")
    return report.render_page(
        "Accuracy report",
        report.render_element("p", tables.format_subject(figures)),
        report.render_tiles(tables.format_headlines(figures)),
        report.render_element("p", before, report.render_element("code", option), after),
        *(report.render_element("p", note, class_="note") for note in figures["notes"]),
        *map(report.render_table, tables.create_tables(figures)),
        *sections,
    )


def _render_gallery(title: str, description: str, images: Iterable[tuple[bytes, str]]) -> Markup:
    grid = report.render_grid((report.render_image(*image) for image in images), _THUMBNAIL_COLUMN_WIDTH)
    return report.render_section(title, description, grid)


def _select_lowest(values: dict[str, float]) -> list[str]:
    """Return the keys of the lowest values, as many as a chart has colours."""
    return sorted(values, key=values.__getitem__)[: len(SERIES_COLOURS)]


def _create_rate_series(name: str, comparison: Comparison, max_false_alarms: float) -> Series:
    curve = create_detection_curve(comparison)
    in_range = curve.false_alarms <= max_false_alarms
    return Series(name, np.append(0, curve.false_alarms[in_range]), np.append(0, curve.recall[in_range]))


def _render_curves(evaluation: DetectorEvaluation) -> Markup:
    ap50, reported, suggested = (evaluation.figures[key] for key in ("ap50", "reported", "suggested"))
    precision_series = [
        Series(
            f"{name} {ap50[name]:.3f}",
            RECALL_LEVELS,
            create_class_curve(evaluation.all_scores, label).interpolate_precision(),
        )
        for label, name in enumerate(evaluation.reported.classes)
        if name in _select_lowest(ap50)
    ]
    false_alarms = reported["false_alarms_per_frame"] or 0
    limit = max(FALSE_ALARM_RATES[-1], 1.2 * false_alarms, 1.2 * suggested["false_alarms_per_frame"])
    rate_series = [_create_rate_series("every threshold", evaluation.all_scores, limit)]
    if evaluation.budgeted:
        rate_series.append(_create_rate_series("within the budget", evaluation.budgeted, limit))
    recall, rate = create_detection_curve(evaluation.all_scores).get_rates(suggested["min_score"])
    rate_series += [
        Series("as reported", [false_alarms], [reported["detection_rate"] or 0], scatter=True),
        Series("suggested threshold", [rate], [recall], scatter=True),
    ]
    charts = [
        report.render_line_chart(
            precision_series, "recall at IoU 0.5", "precision", x_range=_UNIT_RANGE, y_range=_UNIT_RANGE
        ),
        report.render_line_chart(
            rate_series, "false alarms per frame", "fraction found", y_range=_UNIT_RANGE
        ),
    ]
    definition = (
        "A target is found if a box's centre is inside its label, or within 3 pixels of the label's centre."
    )
    return report.render_section("Curves", report.render_grid(charts), definition)


def render_detector_report(evaluation: DetectorEvaluation, normaliser: IntensityNormaliser) -> bytes:
    """Return the page with tables, curves and error galleries. `normaliser` is the model's."""
    error_galleries = [gallery for gallery in galleries.create_galleries(evaluation) if gallery.examples]
    examples = [example for gallery in error_galleries for example in gallery.examples]
    images = galleries.draw_examples(examples, evaluation, normaliser)
    legend = "Labels are blue and detections orange; the error is drawn thicker."
    sections = [
        _render_gallery(
            f"{gallery.title} ({gallery.error_count:,})",
            f"{gallery.description} {legend}",
            (images[example] for example in gallery.examples),
        )
        for gallery in error_galleries
    ]
    return _render_page(evaluation.figures, _render_curves(evaluation), *sections)


def render_classifier_report(evaluation: "ClassifierEvaluation") -> bytes:
    """Return the page with tables, ROC curves and the most confident errors."""
    figures, probabilities, labels = evaluation.figures, evaluation.probabilities, evaluation.labels
    classes = figures["classes"]
    aucs = {
        name: metrics["auc"] for name, metrics in figures["by_class"].items() if metrics["auc"] is not None
    }
    series = [
        Series(f"{name} {aucs[name]:.3f}", *compute_roc(probabilities[:, label], labels == label))
        for label, name in enumerate(classes)
        if name in _select_lowest(aucs)
    ]
    chart = report.render_line_chart(
        series, "false positive rate", "true positive rate", x_range=_UNIT_RANGE, y_range=_UNIT_RANGE
    )
    predictions, scores = probabilities.argmax(axis=1), probabilities.max(axis=1)
    errors = np.flatnonzero(predictions != labels)
    images = [
        (
            galleries.encode_thumbnail(galleries.scale_to_thumbnail(evaluation.chips[index])),
            f"{classes[labels[index]]} as {classes[predictions[index]]} {scores[index]:.2f}: "
            f"{evaluation.files[index].name}",
        )
        for index in errors[np.argsort(-scores[errors], kind="stable")][: galleries.MAX_EXAMPLE_COUNT]
    ]
    gallery = _render_gallery(
        f"Misclassified ({len(errors):,})", "Highest scores first, as the model received them.", images
    )
    return _render_page(
        figures, report.render_section("Each class against the rest", report.render_grid([chart])), gallery
    )
