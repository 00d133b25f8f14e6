"""RTSP against mediamtx, and HTTP against a small server, both on loopback."""

import base64
import functools
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

import irsight
from irsight import InputError
from irsight.sources import Timing
from irsight.utils.urls import redact_url
from tests.sources.fake_clock import FakeClock
from tests.support.runs import wait_until

PASSWORD = "hunter2"
MEDIAMTX_CONFIG = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
  - user: admin
    pass: {password}
    permissions: [{{action: publish}}, {{action: read}}]
paths:
  thermal:
"""


@pytest.fixture(autouse=True)
def disable_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def create_deadline_check():
    """Return an `on_idle` that fails the test instead of waiting indefinitely."""
    deadline = time.monotonic() + 90

    def check_deadline():
        assert time.monotonic() < deadline

    return check_deadline


def is_listening(port):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def run_process(*command, **options):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serve_rtsp(directory, port, extra_config=""):
    """Run a server, and publish a bright square on a dark background."""
    config = directory / "mediamtx.yml"
    config.write_text(MEDIAMTX_CONFIG.format(port=port, password=PASSWORD) + extra_config)
    scene = "color=0x303030:160x120:rate=25,drawbox=40:30:16:16:white:fill"
    publish = f"ffmpeg -v quiet -re -f lavfi -i {scene} -c:v libx264 -preset ultrafast -tune zerolatency -g 5"
    url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{port}/thermal"
    with run_process("mediamtx", config, cwd=directory) as server:
        wait_until(lambda: is_listening(port))
        with run_process(*publish.split(), "-rtsp_transport", "tcp", "-f", "rtsp", url):
            yield server, url


class MotionJpegHandler(BaseHTTPRequestHandler):
    """Each connection has its own grey level. The first blocks on request, and later sends stale frames."""

    def do_GET(self):
        server = self.server
        if (
            self.headers["Authorization"]
            != "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
        ):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        server.connections += 1
        is_first = server.connections == 1
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            while is_first and not server.block.is_set():
                self.send_image(50)
            if is_first:
                server.resume.wait(60)
            while True:
                self.send_image(100 if is_first else 200)

    def send_image(self, level):
        jpeg = cv2.imencode(".jpg", np.full((48, 64), level, np.uint8))[1].tobytes()
        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
        self.wfile.write(head.encode() + jpeg + b"\r\n")
        time.sleep(0.01)

    def log_message(self, *_):
        pass


class FileHandler(SimpleHTTPRequestHandler):
    log_message = MotionJpegHandler.log_message


@contextmanager
def serve_http(handler, tls_context=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.handle_error = lambda *_: None
        if tls_context:
            server.socket = tls_context.wrap_socket(server.socket, server_side=True)
        server.connections, server.block, server.resume = 0, threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server, f"127.0.0.1:{server.server_port}"
        finally:
            server.resume.set()
            server.shutdown()


def test_a_read_that_returns_while_python_exits_does_not_abort_it():
    script = """if True:
        import os, sys, time, irsight

        class SlowExit:
            def __del__(self, write=os.write, sleep=time.sleep):
                write(1, b"exiting\\n")
                sleep(0.3)

        from irsight.sources import Timing
        source = irsight.open(sys.argv[1], timing=Timing(stall=60, reopen=60), on_idle=sys.exit)
        sys.modules["slow_exit"] = SlowExit()
        print("open", flush=True)
        list(source)
    """
    with serve_http(MotionJpegHandler) as (server, host):
        command = [sys.executable, "-c", script, f"http://admin:{PASSWORD}@{host}/video"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            for event in (server.block, server.resume):
                assert process.stdout.readline()
                event.set()
    assert process.returncode == 0


def test_a_file_on_a_web_server_plays_once_in_full(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 10, (64, 48))
    for n in range(12):
        writer.write(np.full((48, 64, 3), 20 * n, np.uint8))
    writer.release()
    with serve_http(functools.partial(FileHandler, directory=tmp_path)) as (_, host):
        source = irsight.open(f"http://{host}/clip.avi")
        assert [round(frame.image.mean() / 20) for frame in source] == list(range(12))
    assert not source.live


def test_neither_opencv_nor_ffmpeg_prints_a_password_even_when_asked_to_be_verbose():
    script = """if True:
        import sys, irsight
        for url in sys.argv[1:]:
            try:
                frame = next(source := irsight.open(url))
                print("read", source.name, frame.source)
            except irsight.InputError as error:
                print("rejected", error)
    """
    verbose = {"OPENCV_FFMPEG_DEBUG": "1", "OPENCV_FFMPEG_LOGLEVEL": "56", "OPENCV_LOG_LEVEL": "DEBUG"}
    with serve_http(MotionJpegHandler) as (_, host):
        urls = [
            f"http://admin:{PASSWORD}@{host}/video",
            f"http://nobody:{PASSWORD}@{host}/video",
            f"http://{host}/video?user=admin&pwd={PASSWORD}",
            f"htpt://admin:{PASSWORD}@{host}/video",
            f"http:/admin:{PASSWORD}@{host}/video",
            f"admin:{PASSWORD}@{host}/video",
        ]
        command = [sys.executable, "-c", script, *urls]
        process = subprocess.run(
            command, env=os.environ | verbose, capture_output=True, text=True, timeout=120
        )
    # The script also ends with a stream still open.
    assert process.returncode == 0
    assert process.stdout.count("read http") == 1 and process.stdout.count("rejected ") == 5
    assert PASSWORD not in process.stdout + process.stderr


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("rtsp://camera:554/Streaming/Channels/201", "rtsp://camera:554/Streaming/Channels/201"),
        ("rtsp://admin:secret@camera/live", "rtsp://camera/live"),
        ("rtsp://admin:se@c/r#e?t@camera/live", "rtsp://camera/live"),
        ("RTSP://admin:secret@[::1]:554/live", "RTSP://[::1]:554/live"),
        ("http://camera/video.cgi?user=admin&pwd=secret", "http://camera/video.cgi"),
        ("rtsp://camera/user=admin_password=secret_channel=1.sdp", "rtsp://camera/"),
        ("http://camera/video?pwd=sec@ret", "http://..."),
        ("admin:secret@camera/live", "camera/live"),
    ],
)
def test_redaction_removes_credentials_and_parameters(url, expected):
    assert redact_url(url) == expected


def test_a_gstreamer_pipeline_is_rejected_with_the_alternative():
    with pytest.raises(InputError, match=r"no GStreamer.*gst-launch"):
        irsight.open("nvarguscamerasrc ! nvvidconv ! appsink")


requires_rtsp_server = pytest.mark.skipif(
    not (shutil.which("mediamtx") and shutil.which("ffmpeg")), reason="needs mediamtx and ffmpeg"
)
SHORT_RETRIES = Timing(first_retry=0.05, last_retry=0.2)


def open_when_published(url, **options):
    def try_open():
        with suppress(InputError):
            return irsight.open(url, on_idle=create_deadline_check(), **options)

    return wait_until(try_open)


@requires_rtsp_server
def test_rtsp_reconnects_after_a_stall_and_a_restart_and_logs_no_password(
    tmp_path, monkeypatch, caplog, capfd
):
    clock, port = FakeClock(monkeypatch), find_free_port()
    with serve_rtsp(tmp_path, port) as (server, url):
        source = open_when_published(url, timing=SHORT_RETRIES)
        frame = next(source)
        assert source.live and source.name == frame.source == f"rtsp://127.0.0.1:{port}/thermal"
        assert frame.image.shape == (120, 160) and frame.image[38, 48] > 245 and 40 < frame.image[90, 90] < 56

        server.send_signal(signal.SIGSTOP)
        clock.advance(1.6)
        wait_until(lambda: "stalled; reconnecting" in caplog.text)
        server.send_signal(signal.SIGCONT)
        assert any(frame.cut for frame in source)
    with source, serve_rtsp(tmp_path, port):
        assert any(frame.cut for frame in source)
    assert source.counts.outages >= 2
    assert PASSWORD not in caplog.text + "".join(capfd.readouterr())


def test_frames_delayed_by_a_stall_are_never_delivered(monkeypatch, caplog):
    clock, options = FakeClock(monkeypatch), {"timing": SHORT_RETRIES, "on_idle": create_deadline_check()}
    with (
        serve_http(MotionJpegHandler) as (server, host),
        irsight.open(f"HTTP://admin:{PASSWORD}@{host}/video", **options) as source,
    ):
        assert next(source).image[0, 0] == 50
        server.block.set()
        clock.advance(1.6)
        wait_until(lambda: "stalled" in caplog.text)
        server.resume.set()
        assert next(frame for frame in source if frame.image[0, 0] != 50).image[0, 0] == 200


def test_a_failed_connection_is_reported_with_its_cause():
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        url = f"rtsp://127.0.0.1:{server.getsockname()[1]}/thermal"
        with pytest.raises(InputError, match=rf"^{url}: no video at this URL \(connection refused\)"):
            irsight.open(f"{url}?token={PASSWORD}")
        server.listen()
        with pytest.raises(InputError, match="no video at this URL"):
            irsight.open(url, timing=Timing(start=0.2))


@pytest.fixture
def certificate_path(tmp_path):
    """A self-signed certificate for 127.0.0.1, with its key in the same file."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    path = tmp_path / "camera.pem"
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=camera -keyout -"
    )
    path.write_bytes(
        subprocess.run(
            [*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], capture_output=True
        ).stdout
    )
    return path


def test_https_trusts_the_system_store_and_reports_an_untrusted_certificate(certificate_path, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate_path)
    monkeypatch.setenv("SSL_CERT_FILE", "")
    with serve_http(MotionJpegHandler, context) as (_, host):
        url = f"https://admin:{PASSWORD}@{host}/video"
        with pytest.raises(InputError, match=r"not trusted \(self.signed certificate\).*SSL_CERT_FILE"):
            irsight.open(url)
        monkeypatch.delenv("SSL_CERT_FILE")
        monkeypatch.setattr("irsight.sources.server_probe._SYSTEM_CA_FILES", (str(certificate_path),))
        with irsight.open(url, on_idle=create_deadline_check()) as source:
            assert next(source).image.shape == (48, 64)


@requires_rtsp_server
def test_rtsps_needs_a_trusted_certificate(tmp_path, certificate_path, monkeypatch):
    port = find_free_port()
    config = f"rtspEncryption: optional\nrtspsAddress: 127.0.0.1:{port}\n"
    config += f"rtspServerKey: {certificate_path}\nrtspServerCert: {certificate_path}\n"
    url = f"rtsps://admin:{PASSWORD}@127.0.0.1:{port}/thermal"
    monkeypatch.setenv("SSL_CERT_FILE", "")
    with serve_rtsp(tmp_path, find_free_port(), config):
        wait_until(lambda: is_listening(port))
        with pytest.raises(InputError, match="not trusted"):
            irsight.open(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate_path))
        with open_when_published(url) as source:
            assert next(source).image.shape == (120, 160)
