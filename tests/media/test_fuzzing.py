"""Seeded fuzzing of every file parser, in a child process with limited memory."""

import gzip
import logging
import os
import resource
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import cv2
import numpy as np

import irsight
from tests.support import camera_files

MEMORY_LIMIT_BYTES = 500_000_000
"""In addition to what the process uses once every library is loaded."""
MUTATION_COUNT = int(os.environ.get("IRSIGHT_FUZZ_COUNT", "40"))


def create_samples(directory):
    grey = camera_files.render_scene(24, 32)
    counts = 17000 + grey.astype(np.uint16)
    block = camera_files.create_fff_block(counts)
    np.save(directory / "a.npy", counts)
    samples = {
        f"a{suffix}": camera_files.encode_image(suffix, grey)
        for suffix in (".png", ".jpg", ".bmp", ".webp", ".pgm")
    }
    samples |= {
        "a.npy": (directory / "a.npy").read_bytes(),
        "lzw.tif": camera_files.encode_image(".tif", counts),
        "plain.tif": camera_files.encode_image(".tif", counts, cv2.IMWRITE_TIFF_COMPRESSION, 1),
        "a.seq": 3 * block,
        "flir.jpg": camera_files.create_flir_jpeg(block),
        "dji.jpg": camera_files.create_dji_jpeg(np.zeros((256, 320)), grey),
        "a.irg": camera_files.create_irg(grey / 10),
        "a.cptv": gzip.decompress(camera_files.create_cptv(np.stack([counts] * 3), [1, 2, 3], [1, 1, 1])),
        "a.csv": "\n".join(";".join(f"{value / 10}" for value in row) for row in grey).encode(),
    }
    if shutil.which("ffmpeg"):
        samples["a.csq"] = 3 * camera_files.create_fff_block(
            counts, camera_files.encode_jpeg_ls(directory, counts)
        )
    return samples


def mutate_bytes(data, random):
    """Overwrite a few bytes, mostly in the headers at either end, and sometimes truncate the data."""
    mutated = np.frombuffer(data, np.uint8).copy()
    span = min(random.choice([40, 200, 1600]), len(data))
    mutated[random.integers(-span // 3, span, 4)] = random.choice(
        [0, 1, 127, 255, *random.integers(256, size=4)], 4
    )
    return mutated[: random.integers(len(data)) if random.random() < 0.2 else None].tobytes()


def read_mutations(directory, samples, mutation_count):
    random, outcomes = np.random.default_rng(0), set()
    for name, data in samples.items():
        for mutated in [data, *(mutate_bytes(data, random) for _ in range(mutation_count))]:
            path = camera_files.write_file(
                directory, name, gzip.compress(mutated) if name == "a.cptv" else mutated
            )
            try:
                assert all(frame.image.ndim == 2 for frame in irsight.open(path))
                outcomes.add("read")
            except irsight.InputError as error:
                assert mutated is not data and str(error).startswith(str(path)) and "\n" not in str(error)
                outcomes.add("rejected")
    return outcomes


def test_corrupt_files_give_frames_or_an_input_error_and_print_nothing(tmp_path):
    command = [sys.executable, "-m", "tests.media.test_fuzzing", tmp_path]
    process = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert (process.stdout, process.stderr) == ("['read', 'rejected']\n", "")


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", category=DeprecationWarning, module="cptv")
    scratch = Path(sys.argv[1])
    sample_files = create_samples(scratch)
    read_mutations(scratch, sample_files, 0)
    used_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used_bytes + MEMORY_LIMIT_BYTES,) * 2)
    print(sorted(read_mutations(scratch, sample_files, MUTATION_COUNT)))
