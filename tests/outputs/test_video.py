import av
import numpy as np
import pytest

from irsight.media.provenance import has_provenance_tag
from irsight.outputs import video_encoder
from irsight.outputs.video import VideoWriter
from tests.support.runs import create_result, create_target


def write_video(path, results, fps=10):
    writer = VideoWriter(path, fps, live=False)
    for result in results:
        writer.write(result)
    writer.close()
    return writer


@pytest.mark.parametrize(("name", "codec"), [("é.mp4", "h264"), ("\udcfe:a.mkv", "h264"), ("a.AVI", "mjpeg")])
def test_a_video_accepts_odd_and_changing_sizes_and_any_name(tmp_path, name, codec):
    images = [np.zeros(shape, np.uint8) for shape in [(401, 641), (60, 80), (700, 333)] * 2]
    results = [create_result(index, [create_target()], image=image) for index, image in enumerate(images)]
    assert not write_video(tmp_path / name, results, 8.7).failed
    assert [path.name for path in tmp_path.iterdir()] == [name] and has_provenance_tag(tmp_path / name)
    with (tmp_path / name).open("rb") as file, av.open(f"/dev/fd/{file.fileno()}") as video:
        assert video.streams.video[0].codec_context.name == codec
        assert [(frame.height, frame.width) for frame in video.decode(video=0)] == [(424, 642)] * 6


def test_skipped_frames_keep_real_time_and_outages_are_shortened(tmp_path):
    write_video(tmp_path / "a.mp4", map(create_result, [100, 101, 105, 9000, 9001]))
    with av.open(str(tmp_path / "a.mp4")) as video:
        assert [frame.time for frame in video.decode(video=0)] == pytest.approx([0, 0.1, 0.5, 2.5, 2.6])


def test_a_write_error_keeps_the_previous_video(tmp_path, monkeypatch, caplog):
    def fit_or_fail(image, width, height):
        if next(calls):
            raise OSError(28, "No space left on device")
        return image

    calls = iter(range(9))
    monkeypatch.setattr(video_encoder, "fit_image", fit_or_fail)
    (tmp_path / "a.mp4").write_text("previous")
    assert write_video(tmp_path / "a.mp4", map(create_result, range(3))).failed and "No space" in caplog.text
    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]
