"""An evaluation's metrics as headlines and tables, for the terminal and the report."""

from decimal import ROUND_FLOOR, Context
from typing import Any

from irsight.report import Table, format_table
from irsight.utils.text import escape_unprintable
from irsight_export.evaluation.detection_metrics import REFERENCE_FALSE_ALARMS

Figures = dict[str, Any]

_DETECTION_RATE_NAME = f"found at {REFERENCE_FALSE_ALARMS} false alarms per frame"
_OUTCOME_HEADER = ["targets", "found", "missed", "wrong class", "loose box"]
_MAX_MATRIX_CLASSES = 12
_MAX_CONFUSION_ROWS = 20


def _format_percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}%"


def _format_decimal(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _format_threshold(score: float) -> str:
    """Round down, so that the detection with this score still passes the printed threshold."""
    return str(Context(prec=6, rounding=ROUND_FLOOR).create_decimal(repr(score)))


def format_subject(figures: Figures) -> str:
    """Return one line that names the model and the data."""
    if figures["kind"] != "detector":
        size = f"{figures['images']} images, as {figures['kind']}"
    else:
        size = f"{figures['format']}, {figures['frames']} frames, {figures['targets']} targets"
        size += ", tracked" if figures["tracked"] else ""
    return f"{figures['model']} on {figures['data']} ({size})"


def format_headlines(figures: Figures) -> dict[str, str]:
    """Return the main metrics by name."""
    if figures["kind"] != "detector":
        return {
            "accuracy": _format_percent(figures["accuracy"]),
            "mean recall": _format_percent(figures["mean_recall"]),
            "mean F1": _format_decimal(figures["f1"]),
            "mean AUC": _format_decimal(figures["auc"]),
        }
    headlines = {
        "mean AP50": _format_decimal(figures["map50"]),
        _DETECTION_RATE_NAME: _format_percent(figures["detection_rate"]),
    }
    if figures["tracking"]:
        headlines["IDF1"] = _format_decimal(figures["tracking"]["idf1"])
    if figures["budget"]:
        headlines["frames within budget"] = _format_percent(figures["budget"]["within_budget"])
    return headlines | {"median latency": f"{figures['latency_ms']['median']:.2f} ms"}


def format_suggestion(figures: Figures) -> str:
    """Return a sentence with the suggested threshold, or '' for a classifier."""
    if not (suggested := figures.get("suggested")):
        return ""
    condition = f"at most {suggested['false_alarms_per_frame']:g} false alarms per frame"
    if suggested["detection_rate"] == 0:
        return f"No threshold finds a target with {condition}."
    recall = (
        suggested["detection_rate"]
        and f", which finds {_format_percent(suggested['detection_rate'])} of the targets"
    )
    return f"For {condition}, use --min-score {_format_threshold(suggested['min_score'])}{recall or ''}."


def create_tables(figures: Figures) -> list[Table]:
    """Return the non-empty tables of a detector or a classifier."""
    is_detector = figures["kind"] == "detector"
    tables = _create_detector_tables(figures) if is_detector else _create_classifier_tables(figures)
    return [table for table in tables if table.rows]


def _format_outcomes(group: Figures) -> list[object]:
    counts = (group[key] for key in ("missed", "misclassified", "loosely_boxed"))
    return [group["targets"], _format_percent(group["detection_rate"]), *counts]


def _create_detector_tables(figures: Figures) -> list[Table]:
    reported = figures["reported"]
    class_rows = [
        [name, *_format_outcomes(group), _format_decimal(figures["ap50"].get(name))]
        for name, group in reported["by_class"].items()
        if group["targets"]
    ]
    if len(class_rows) > 1:
        class_rows.append(["all", *_format_outcomes(reported), _format_decimal(figures["map50"])])
    false_alarms = list(reported["false_alarms_by_class"].items())
    if len(false_alarms) != 1:
        false_alarms.append(("all", sum(count for _, count in false_alarms)))
    threshold_rows = [
        [
            f"{row['false_alarms_per_frame']:g}",
            _format_percent(row["detection_rate"]),
            _format_threshold(row["min_score"]),
        ]
        for row in figures["at_false_alarms"]
    ]
    at_threshold = f"at --min-score {reported['min_score']:.3g}"
    return [
        Table(
            ["class", *_OUTCOME_HEADER, "AP50"],
            class_rows,
            f"Targets {at_threshold} (AP50 is over all scores)",
        ),
        Table(
            ["pixels", *_OUTCOME_HEADER],
            [[name, *_format_outcomes(group)] for name, group in reported["by_size"].items()],
            "Recall by size (the square root of a box's area)",
        ),
        Table(
            ["reported class", "count", "per frame"],
            [
                [name, count, _format_decimal(count / max(figures["frames"], 1))]
                for name, count in false_alarms
            ],
            f"False alarms {at_threshold}",
        ),
        Table(["false alarms per frame", "found", "--min-score"], threshold_rows, "Other thresholds"),
        Table([], _format_tracking_rows(figures["tracking"]) if figures["tracking"] else [], "Tracks"),
        Table(
            ["rule", "event", "count"], [list(row.values()) for row in figures["events"]], "Events", (0, 1)
        ),
        *([_create_budget_table(figures, figures["budget"])] if figures["budget"] else []),
    ]


def _format_tracking_rows(tracking: Figures) -> list[list[object]]:
    return [
        ["labelled", tracking["tracks"]],
        ["found", tracking["tracks_found"]],
        ["classified correctly", _format_percent(tracking["class_accuracy"])],
        ["id switches", tracking["id_switches"]],
        ["IDF1, at IoU 0.5", _format_decimal(tracking["idf1"])],
        ["IDF1, by centre", _format_decimal(tracking["idf1_by_centre"])],
    ]


def _create_budget_table(figures: Figures, budget: Figures) -> Table:
    runs = figures, budget
    rows = [
        ["mean AP50", *(_format_decimal(run["map50"]) for run in runs)],
        ["mean AP50 kept", "", _format_percent(budget["map50_kept"])],
        [_DETECTION_RATE_NAME, *(_format_percent(run["detection_rate"]) for run in runs)],
        ["median latency, ms", *(f"{run['latency_ms']['median']:.2f}" for run in runs)],
        ["99th percentile, ms", *(f"{run['latency_ms']['p99']:.2f}" for run in runs)],
        ["frames within budget", "", _format_percent(budget["within_budget"])],
        ["frames degraded", "", _format_percent(budget["degraded"])],
        ["unexamined candidates per frame", "", f"{budget['unexamined_per_frame']:.1f}"],
    ]
    return Table(["", "no budget", f"{budget['budget_ms']:g} ms"], rows, "Cost of the budget")


def _create_classifier_tables(figures: Figures) -> list[Table]:
    classes, confusion = figures["classes"], figures["confusion"]
    class_rows = [
        [
            name,
            metrics["images"],
            *(_format_percent(metrics[key]) for key in ("recall", "precision")),
            *(_format_decimal(metrics[key]) for key in ("f1", "auc")),
        ]
        for name, metrics in figures["by_class"].items()
    ]
    by_class = Table(["class", "images", "recall", "precision", "F1", "AUC"], class_rows, "By class")
    if len(classes) <= _MAX_MATRIX_CLASSES:
        rows = [[name, *row] for name, row in zip(classes, confusion, strict=True) if sum(row)]
        return [by_class, Table(["", *classes], rows, "Confusion matrix (rows are true classes)")]
    rows = [
        [true_class, predicted_class, count]
        for true_class, row in zip(classes, confusion, strict=True)
        for predicted_class, count in zip(classes, row, strict=True)
        if count and true_class != predicted_class
    ]
    rows = sorted(rows, key=lambda row: -row[2])[:_MAX_CONFUSION_ROWS]
    return [by_class, Table(["true class", "prediction", "images"], rows, "Most frequent confusions", (0, 1))]


def format_metrics(figures: Figures) -> str:
    """Return all tables and notes as terminal text, with control characters replaced."""
    summary = Table([], list(format_headlines(figures).items()), format_subject(figures))
    notes = "\n".join(map(escape_unprintable, filter(None, [format_suggestion(figures), *figures["notes"]])))
    return "\n\n".join([*map(format_table, [summary, *create_tables(figures)]), notes]).rstrip()
