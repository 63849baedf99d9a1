"""Running an encoder on a GPU in half precision, on batches gathered from concurrent calls."""

from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

import numpy as np
import torch
from torch import Tensor

from crowdfeel.arrays import Floats
from crowdfeel.encoders.backbone import Backbone
from crowdfeel.encoders.preprocessing import Pixels


class GpuRuntime:
    """While the device works on one batch, the calling threads decode the next."""

    def __init__(self, backbone: Backbone, device: str = "cuda", batch_size: int = 32) -> None:
        self.streams = 2 * batch_size
        self._backbone, self._device = backbone.to(device), device
        # Kernels, and so rounding, vary with the size of a batch. Each is therefore run in full.
        self._batch = np.zeros((batch_size, *backbone.spec.preprocessing.size, 3), np.uint8)
        self._waiting: SimpleQueue[tuple[Pixels, Future[list[Floats]]]] = SimpleQueue()
        self._worker = ThreadPoolExecutor(1)

    def views(self, pixels: Pixels) -> list[Floats]:
        answer: Future[list[Floats]] = Future()
        self._waiting.put((pixels, answer))
        self._worker.submit(self._serve)
        return answer.result()

    def _serve(self) -> None:
        """Answer the calls that are waiting, unless an earlier batch took them along."""
        calls = [self._waiting.get() for _ in range(min(self._waiting.qsize(), len(self._batch)))]
        if not calls:
            return
        pictures, answers = zip(*calls, strict=True)
        try:
            np.stack(pictures, out=self._batch[: len(calls)])
            rows = self._rows(torch.from_numpy(self._batch).to(self._device)).cpu().numpy()
        except Exception as error:
            for answer in answers:
                answer.set_exception(error)
        else:
            spec = self._backbone.spec
            stops = np.cumsum([spec.width, *(width for _, width in spec.blocks)])
            for answer, row in zip(answers, rows, strict=False):
                answer.set_result(np.split(row.copy(), stops[:-1]))

    @torch.inference_mode()
    def _rows(self, batch: Tensor) -> Tensor:
        with torch.autocast(self._device, torch.float16):
            rows = torch.hstack(self._backbone.views(batch))
        overflowed = ~rows.isfinite().all(1, keepdim=True)
        if overflowed.any():
            return torch.where(overflowed, torch.hstack(self._backbone.views(batch)), rows)
        return rows
