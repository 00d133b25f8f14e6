"""A real Mosquitto broker and a recording HTTP server, both on loopback."""

import getpass
import shutil
import socket
import subprocess
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.runs import start_process, wait_until

MOSQUITTO = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def reserve_closed_port():
    """Yield a port that refuses connections, and that no other process can take meanwhile."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@contextmanager
def run_mosquitto(directory, port, allow_anonymous=True):
    """Subscriptions persist in `directory`, so a subscriber misses nothing across a restart."""
    if not MOSQUITTO:
        pytest.skip("install mosquitto")
    config = directory / "mosquitto.conf"
    config.write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous {str(allow_anonymous).lower()}\n"
        f"user {getpass.getuser()}\npersistence true\npersistence_location {directory}/\n"
    )
    with start_process("-c", config, program=[MOSQUITTO], stdout=subprocess.DEVNULL) as process:
        next(line for line in process.stderr if b"running" in line)
        yield
        process.terminate()
        process.wait()


@contextmanager
def subscribe_to_all(port, messages=None, client_id="subscriber"):
    """Yield a dictionary that collects the payloads of every topic, in order."""
    paho = pytest.importorskip("paho.mqtt.client")
    messages = defaultdict(list) if messages is None else messages
    client = paho.Client(paho.CallbackAPIVersion.VERSION2, client_id, clean_session=False)
    subscribed = threading.Event()
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = lambda _, __, message: messages[message.topic].append(message.payload)
    client.connect("127.0.0.1", port)
    client.subscribe("#", qos=1)
    client.loop_start()
    try:
        wait_until(subscribed.is_set)
        yield messages
    finally:
        client.disconnect()
        client.loop_stop()


@contextmanager
def run_http_server(get_status=lambda body: 200):
    """Yield a URL and the list of (path, headers, body) of each POST. `get_status` chooses the response."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            requests.append((self.path, self.headers, body))
            self.send_response(get_status(body))
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
