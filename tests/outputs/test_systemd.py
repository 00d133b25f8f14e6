import socket

from irsight.outputs.systemd import SystemdNotifier
from tests.support.runs import create_result


def test_results_and_idle_calls_reset_the_watchdog(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    now = [0.0]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        notifier = SystemdNotifier({"NOTIFY_SOCKET": "notify", "WATCHDOG_USEC": "2000000"}, lambda: now[0])
        for index in range(8):
            now[0] = index / 8
            notifier.write(create_result(index))
        now[0] = 1.0
        notifier.handle_idle()
        notifier.close()
        assert [systemd.recv(200).decode() for _ in range(4)] == [
            "READY=1\nWATCHDOG=1\nSTATUS=At frame 0",
            "WATCHDOG=1\nSTATUS=At frame 4",
            "WATCHDOG=1\nSTATUS=Waiting for the camera",
            "STOPPING=1",
        ]
