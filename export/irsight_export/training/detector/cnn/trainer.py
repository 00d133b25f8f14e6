"""The optimisation step: Muon and AdamW with a moving average of the weights, on a GPU if there is one."""

import copy
import ctypes
import io
import os
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from irsight.finders.cnn import CnnFinder, Network
from irsight_export.training.detector.cnn.batches import BatchSequence
from irsight_export.training.detector.cnn.loss import compute_detection_loss, compute_retention_loss
from irsight_export.training.detector.cnn.network import ConvolutionLayer, create_network
from irsight_export.training.detector.cnn.quantisation import quantise_network, restore_network
from irsight_export.training.detector.cnn.settings import TrainingSettings

_MOMENTUM = 0.95
_MAX_GRADIENT_NORM = 10.0
_DECAY_FRACTION = 0.7
"""The learning rate falls linearly over this last part of the run."""
_MAX_LOADER_PROCESSES = 6
_GRAPH_WARM_UP_STEPS = 3
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class Trainer:
    """Owns a network and its optimiser state.

    Args:
        batches: Supplies the crops that calibrate batch normalisation and quantisation.
        is_labelled: For each class, whether the data labels it. Other classes keep the outputs of `base`.
        base: The finder to fine-tune. Its classes come first.
    """

    def __init__(
        self,
        settings: TrainingSettings,
        batches: BatchSequence,
        is_labelled: Sequence[bool],
        base: CnnFinder | None = None,
    ) -> None:
        self.settings, self.step = settings, 0
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._is_cuda = self._device.type == "cuda"
        self.device_name = "GPU" if self._is_cuda else "CPU"
        cv2.setNumThreads(1)  # crops are too small to split, and a thread pool does not survive a fork
        _retain_freed_memory()
        torch.backends.cudnn.benchmark = True
        images = torch.cat([torch.from_numpy(batches[step][0]) for step in range(3)])
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(batches.seed)
            if base:
                network = restore_network(base, len(is_labelled), images)
            else:
                network = create_network(settings.architecture, len(is_labelled))
        self._calibration_images = images.to(self._device)
        self.network = network.to(self._device, memory_format=torch.channels_last)
        self._base = None if all(is_labelled) else copy.deepcopy(self.network).eval().requires_grad_(False)
        self._average = copy.deepcopy(self.network.train()).requires_grad_(False)
        self._is_labelled = torch.tensor(is_labelled, device=self._device)
        self._filters = [m.convolution.weight for m in network.layers if isinstance(m, ConvolutionLayer)]
        self._momenta = [torch.zeros_like(weights) for weights in self._filters]
        self._muon_rate, self._adam_rate, self._loss_sum = (
            torch.zeros((), device=self._device) for _ in range(3)
        )
        self._adam = torch.optim.AdamW(
            [
                {"params": [network.output.weight], "weight_decay": settings.weight_decay},
                {"params": [p for p in network.parameters() if p.ndim == 1], "weight_decay": 0},
            ],
            lr=self._adam_rate,
            betas=(0.9, 0.99),
            fused=True,
            capturable=self._is_cuda,
        )
        self._graph: torch.cuda.CUDAGraph | None = None
        self._graph_inputs: list[Tensor] = []
        self._eager_step_count = 0

    def run_steps(self, batches: BatchSequence, end_step: int) -> Iterator[int]:
        """Train until `end_step`, and yield the number of completed steps after each."""
        process_count = min(len(os.sched_getaffinity(0)) - 1, _MAX_LOADER_PROCESSES) if self._is_cuda else 0
        loader: DataLoader[Any] = DataLoader(
            batches,
            batch_size=None,
            sampler=range(self.step, end_step),
            num_workers=process_count,
            pin_memory=self._is_cuda,
            multiprocessing_context="fork" if process_count else None,  # shares the mapped images
        )
        step_count = self.settings.step_count
        for batch in loader:
            warm_up = (self.step + 1) / min(200, step_count / 8)
            factor = min(warm_up, 1, (1 - self.step / step_count) / _DECAY_FRACTION + 0.01)
            self._muon_rate.fill_(self.settings.learning_rate * factor)
            self._adam_rate.fill_(self.settings.learning_rate * factor / 5)
            if self._is_cuda:
                self._replay_update(batch)
            else:
                images, *boxes = batch
                self._update(images, *map(_trim_unused_rows, boxes))
            self.step += 1
            yield self.step

    def pop_loss_sum(self) -> float:
        """Return the sum of the losses since the previous call."""
        loss_sum = float(self._loss_sum)
        self._loss_sum.zero_()
        return loss_sum

    def quantise(self) -> Network:
        """Return the integer network of the averaged weights."""
        return quantise_network(self._average, self._calibration_images)

    def serialise_state(self) -> bytes:
        """Return everything that `restore_state` needs to continue the run."""
        buffer = io.BytesIO()
        torch.save([self.step, self._list_state_tensors(), self._adam.state_dict()["state"]], buffer)
        return buffer.getvalue()

    def restore_state(self, data: bytes) -> None:
        self.step, tensors, adam_state = torch.load(io.BytesIO(data), self._device, weights_only=True)
        for destination, source in zip(self._list_state_tensors(), tensors, strict=True):
            destination.copy_(source)
        self._adam.load_state_dict(self._adam.state_dict() | {"state": adam_state})
        for group in self._adam.param_groups:
            group["lr"] = self._adam_rate

    def _list_state_tensors(self) -> list[Tensor]:
        return [*_list_floats(self.network), *_list_floats(self._average), *self._momenta, self._loss_sum]

    def _replay_update(self, batch: Sequence[Tensor]) -> None:
        """Run `_update` as a CUDA graph: for so small a network, launching the kernels takes most of the time."""
        if not self._graph_inputs or self._graph_inputs[0].shape != batch[0].shape:
            self._graph_inputs = [tensor.to(self._device) for tensor in batch]
            self._graph, self._eager_step_count = None, 0
        for destination, source in zip(self._graph_inputs, batch, strict=True):
            destination.copy_(source, non_blocking=True)
        if self._eager_step_count < _GRAPH_WARM_UP_STEPS:
            self._eager_step_count += 1
            torch.cuda.synchronize()
            with torch.cuda.stream(torch.cuda.Stream()):
                self._update(*self._graph_inputs)
            torch.cuda.synchronize()
            return
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            self.network.zero_grad()
            with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
                self._update(*self._graph_inputs)
        self._graph.replay()

    def _update(self, images: Tensor, targets: Tensor, regions: Tensor) -> None:
        self.network.zero_grad()
        output = self.network(images)
        loss = compute_detection_loss(output, targets, regions, self._is_labelled, self.network.decoding)
        if self._base is not None:
            loss = loss + compute_retention_loss(output, self._base(images), self._is_labelled)
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT_NORM)
        self._adam.step()
        with torch.no_grad():
            decay = 1 - self._muon_rate * self.settings.weight_decay
            for weights, momentum in zip(self._filters, self._momenta, strict=True):
                assert weights.grad is not None
                direction = weights.grad.lerp(momentum.lerp_(weights.grad, 1 - _MOMENTUM), _MOMENTUM)
                weights.mul_(decay).addcmul_(_orthogonalise(direction), self._muon_rate, value=-1)
            averaging_rate = min(0.2, 30 / self.settings.step_count)
            torch._foreach_lerp_(_list_floats(self._average), _list_floats(self.network), averaging_rate)
            self._loss_sum += loss


def _retain_freed_memory() -> None:
    """Stop glibc from unmapping each step's tensors: faulting them in again takes a quarter of a CPU step."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_TRIM_THRESHOLD, 1 << 29)
    mallopt(_M_MMAP_THRESHOLD, 1 << 25)


def _list_floats(network: nn.Module) -> list[Tensor]:
    return [
        tensor.detach()
        for tensor in (*network.parameters(), *network.buffers())
        if tensor.is_floating_point()
    ]


def _trim_unused_rows(boxes: Tensor) -> Tensor:
    return boxes[:, : max(int((boxes[..., 2] > 0).sum(dim=1).max()), 1)]


def _orthogonalise(gradient: Tensor) -> Tensor:
    """Move the singular values of the filter matrix towards 1, by Muon's Newton-Schulz iteration.

    `torch.optim.Muon` takes only 2-D parameters, and computes in bfloat16, which is slow on most CPUs.
    """
    matrix = gradient.flatten(1)
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix.view(gradient.shape)
