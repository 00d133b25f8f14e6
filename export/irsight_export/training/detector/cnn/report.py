"""The HTML report of a training run."""

from collections.abc import Sequence

import numpy as np

from irsight.report import (
    Series,
    Table,
    render_grid,
    render_line_chart,
    render_page,
    render_section,
    render_table,
)


def render_training_report(name: str, classes: Sequence[str], history: np.ndarray, step_count: int) -> bytes:
    """Plot `history`, which is as in `Checkpoint`. Classes without validation boxes are omitted."""
    steps, losses = history[:, 0], history[:, 1]
    ap50 = {
        label: values
        for label, values in zip(classes, history[:, 2:].T, strict=True)
        if np.isfinite(values).all()
    }
    series = [Series(label, steps, values) for label, values in ap50.items()]
    charts = [
        render_line_chart(series, "step", "validation AP50", x_range=(0, step_count), y_range=(0, 1)),
        render_line_chart(
            [Series("loss", steps, losses)], "step", "mean training loss", x_range=(0, step_count)
        ),
    ]
    rows = [
        [int(step), *(f"{value:.3f}" for value in values)]
        for step, *values in zip(steps, losses, *ap50.values(), strict=True)
    ]
    return render_page(
        f"Training on {name}",
        render_section(
            f"Step {int(steps[-1])} of {step_count}",
            "AP50 is that of the int8 network on the validation frames. If it is still rising at the end, "
            "a higher --effort may help. If it falls while the loss falls, label more frames.",
            render_grid(charts),
        ),
        render_section(
            "Rounds",
            render_table(
                Table(["step", "loss", *(f"AP50 {label}" for label in ap50)], rows, text_columns=())
            ),
        ),
    )
