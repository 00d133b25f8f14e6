"""The detection loss. It uses dense tensors of fixed shapes only, so that a CUDA graph can replay it."""

import torch
from torch import Tensor
from torch.nn import functional

from irsight.finders.cnn import BoxDecoding
from irsight_export.datasets.labelled import ANY_CLASS

CELL_SIZE = 4
_SIGMA_PER_BOX_SIZE = 0.18
_MIN_SIGMA = 2.0
_MIN_REGRESSION_HEAT = 0.2
"""Cells where a target's Gaussian exceeds this regress its box."""
_BOX_LOSS_WEIGHT = 2.0


def compute_detection_loss(
    output: Tensor,
    targets: Tensor,
    regions: Tensor,
    is_labelled: Tensor,
    decoding: BoxDecoding,
) -> Tensor:
    """Return the Gaussian focal loss of the heatmaps plus the GIoU loss of the boxes, per target.

    Args:
        output: (batch, classes + 4, cells, cells), from `TrainableNetwork`.
        targets, regions: (batch, capacity, 5), from `BatchSequence`.
        is_labelled: bool (classes,). The heatmaps of other classes have no loss.
    """
    logits, class_count = output[:, :-4], decoding.class_count
    positions = (torch.arange(output.shape[-1], device=output.device) + 0.5) * CELL_SIZE
    classes = torch.arange(class_count, device=output.device)
    is_target = targets[..., 2] > 0
    heat, owners = _render_gaussians(targets, positions).max(dim=1)
    owned = targets.gather(1, owners.flatten(1)[..., None].expand(-1, -1, 5)).transpose(1, 2)
    owned = owned.unflatten(2, heat.shape[1:])
    class_heat = heat[:, None] * (owned[:, 4:] == classes[:, None, None])

    weights = heat * (heat > _MIN_REGRESSION_HEAT)
    totals = torch.zeros_like(targets[..., 0]).scatter_add(1, owners.flatten(1), weights.flatten(1))
    weights = weights / totals.gather(1, owners.flatten(1)).view_as(heat).clamp(min=1e-6)
    giou = _compute_giou(_decode_corners(output[:, -4:], positions, decoding), owned[:, :4])

    probabilities, negative_loss = logits.sigmoid(), functional.softplus(logits)
    is_background = ~_render_ignore_mask(regions, positions, classes) & is_labelled[:, None, None]
    heat_loss = torch.where(
        class_heat > 0.9999,
        (1 - probabilities).square() * (negative_loss - logits),
        (1 - class_heat).square().square() * is_background * probabilities.square() * negative_loss,
    )
    return (heat_loss.sum() + _BOX_LOSS_WEIGHT * ((1 - giou) * weights).sum()) / is_target.sum().clamp(min=1)


def compute_retention_loss(output: Tensor, base_output: Tensor, is_labelled: Tensor) -> Tensor:
    """Return the loss per crop that holds the unlabelled classes' logits and boxes to the base model's."""
    base_probabilities = base_output[:, :-4].sigmoid() * ~is_labelled[:, None, None]
    probabilities = output[:, :-4].sigmoid().detach() * ~is_labelled[:, None, None]
    errors = functional.smooth_l1_loss(output, base_output, reduction="none")
    logit_loss = (errors[:, :-4] * torch.maximum(probabilities, base_probabilities).square()).sum()
    box_loss = (errors[:, -4:] * base_probabilities.amax(dim=1, keepdim=True).square()).sum()
    return (logit_loss + box_loss) / len(output)


def _render_gaussians(targets: Tensor, positions: Tensor) -> Tensor:
    """Return (batch, capacity, cells, cells), with a peak of exactly 1 at each target's centre cell."""
    sizes = targets[..., 2:4, None]
    sigmas = (sizes * _SIGMA_PER_BOX_SIZE).clamp(min=_MIN_SIGMA)
    distances = ((positions - targets[..., :2, None] - sizes / 2) / sigmas).square()
    profiles = ((distances.amin(dim=-1, keepdim=True) - distances) / 2).clamp(min=-20).exp() * (sizes > 0)
    return profiles[:, :, 1, :, None] * profiles[:, :, 0, None, :]


def _render_ignore_mask(regions: Tensor, positions: Tensor, classes: Tensor) -> Tensor:
    """Return bool (batch, classes, cells, cells): the cell touches a region that ignores the class."""
    starts, sizes = regions[..., :2, None], regions[..., 2:4, None]
    covers = (((positions - starts - sizes / 2).abs() < (sizes + CELL_SIZE) / 2) & (sizes > 0)).float()
    applies = (regions[..., 4:] == classes) | (regions[..., 4:] == ANY_CLASS)
    rows = applies[..., None] * covers[:, :, 1, None, :]
    return torch.einsum("bncy,bnx->bcyx", rows, covers[:, :, 0]) > 0


def _decode_corners(values: Tensor, positions: Tensor, decoding: BoxDecoding) -> tuple[Tensor, Tensor]:
    """Return the top left and the bottom right corners, each (batch, 2, cells, cells)."""
    cell_centres = torch.stack(torch.meshgrid(positions, positions, indexing="xy"))
    centres = cell_centres + values[:, :2] * decoding.offset_scale
    half_sizes = values[:, 2:].clamp(max=4).exp() * (decoding.size_scale / 2)
    return centres - half_sizes, centres + half_sizes


def _compute_giou(corners: tuple[Tensor, Tensor], boxes: Tensor) -> Tensor:
    """Return the generalised IoU with `boxes` (batch, 4, cells, cells)."""

    def compute_area(low: Tensor, high: Tensor) -> Tensor:
        width, height = (high - low).clamp(min=0).unbind(1)
        return width * height

    (low, high), true_low, true_high = corners, boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    intersection = compute_area(torch.maximum(low, true_low), torch.minimum(high, true_high))
    union = compute_area(low, high) + compute_area(true_low, true_high) - intersection + 1e-6
    hull = compute_area(torch.minimum(low, true_low), torch.maximum(high, true_high)) + 1e-6
    return intersection / union + union / hull - 1
