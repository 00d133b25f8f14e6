"""How the network's output tensor encodes boxes."""

from dataclasses import dataclass

from irsight.core.validation import validate_number

BOX_VALUE_COUNT = 4


@dataclass(frozen=True, slots=True)
class BoxDecoding:
    """The layout of the output channels, and the post-processing thresholds.

    After a pixel shuffle by `shuffle` (in PyTorch's channel order) each cell holds `class_count` logits, then
    `dx, dy, log_width, log_height`. With `cell_size = output stride / shuffle`, in pixels of the input:

        centre_x = (column + 0.5) * cell_size + dx * offset_scale
        width = size_scale * exp(clip(log_width, -4, 4))

    A cell's score is the sigmoid of its highest logit.

    Attributes:
        min_log_odds: Cells whose highest logit is below this are not candidates.
        iou_threshold: A box is merged into a higher-scoring box of its class above this IoU.
        cross_class_iou_threshold: The same for a box of another class; 1 never merges them.
    """

    class_count: int
    shuffle: int = 2
    offset_scale: float = 8.0
    size_scale: float = 20.0
    min_log_odds: float = -3.5
    iou_threshold: float = 0.5
    cross_class_iou_threshold: float = 0.7

    def __post_init__(self) -> None:
        validate_number(self.class_count, 1, 120, int)
        validate_number(self.shuffle, 1, 4, int)
        validate_number(self.offset_scale, 0, 256)
        validate_number(self.size_scale, 1, 256)
        validate_number(self.min_log_odds, -8, 7)
        validate_number(self.iou_threshold, 0.1, 1)
        validate_number(self.cross_class_iou_threshold, self.iou_threshold, 1)

    @property
    def channel_count(self) -> int:
        """The number of output channels that the network must have."""
        return (self.class_count + BOX_VALUE_COUNT) * self.shuffle**2
