"""Run `irsight` with a fake Lepton at /dev/video0 that plays the frames of a `.npy` file, then stop it.

Usage: python -m tests.support.emulated_camera FRAMES.npy ARGUMENT...
"""

import itertools
import os
import signal
import sys
import threading
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from irsight import Pipeline, cli
from tests.fakes.v4l2 import LEPTON_3, FakeBuffer, FakeCamera, FakeKernel

FRAME_RATE = 9


def main(frames_path, *arguments):
    camera, process = FakeCamera(LEPTON_3), Pipeline.process
    first_image, *images = np.load(frames_path)
    is_started, frame_numbers = threading.Event(), itertools.count()

    def send_first_frame():
        # The first frame is repeated, with a varying offset, until the source delivers it.
        count = 0
        while not is_started.wait(0.5):
            camera.send(FakeBuffer(first_image + (count := count + 1) % 2))

    def process_in_lock_step(pipeline, frame):
        """The next frame is sent after this one, and times are nominal, so the machine's speed has no effect."""
        is_started.set()
        result = process(pipeline, replace(frame, time=next(frame_numbers) / FRAME_RATE, dropped=0))
        if images:
            camera.send(FakeBuffer(images.pop(0)))
        else:
            os.kill(os.getpid(), signal.SIGTERM)
        return result

    threading.Thread(target=send_first_frame, daemon=True).start()
    with FakeKernel(camera), patch.object(Pipeline, "process", process_in_lock_step):
        return cli.main(list(arguments))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
