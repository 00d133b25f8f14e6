import pytest

from irsight.core.errors import InputError
from irsight_export.review.marks import MarkStore
from tests.support.browser import send_request


def test_mark_moves_between_directories_and_is_resumed(groups, tmp_path, count_chips):
    store = MarkStore(tmp_path, groups, ["person"])
    store.set_mark(groups[0], "person")
    store.set_mark(groups[1], " PERSON ")
    store.set_mark(groups[2], "deer")
    store.set_mark(groups[2], "Background")
    assert count_chips() == {"person": 6, "background": 3}
    assert len(list(tmp_path.glob(".unreviewed/*"))) == 2

    resumed = MarkStore(tmp_path, groups, ["person"])
    assert resumed.marks == store.marks and resumed.chip_counts["person"] == 6
    resumed.set_mark(groups[2], None)
    assert count_chips() == {"person": 6} and len(list(tmp_path.glob(".unreviewed/*"))) == 3


def test_files_of_another_review_are_kept(groups, tmp_path, count_chips):
    MarkStore(tmp_path, groups[:1], []).set_mark(groups[0], "deer")
    store = MarkStore(tmp_path, groups[1:], [])
    store.set_mark(groups[1], "deer")
    store.set_mark(groups[1], None)
    assert count_chips() == {"deer": 3} and "deer" in store.classes


@pytest.mark.parametrize(
    ("name", "expected"),
    [("../up", "_up"), ("a/b", "a_b"), (".unreviewed", "unreviewed"), ("red  deer\n", "red deer")],
)
def test_class_name_stays_one_visible_directory(groups, tmp_path, count_chips, name, expected):
    MarkStore(tmp_path, groups, []).set_mark(groups[0], name)
    assert count_chips() == {expected: 3}


def test_failed_write_keeps_the_earlier_mark(groups, tmp_path):
    store = MarkStore(tmp_path, groups, [])
    store.set_mark(groups[0], "person")
    (tmp_path / "deer").write_text("a file")
    with pytest.raises(FileExistsError):
        store.set_mark(groups[0], "deer")
    with pytest.raises(InputError, match="not a class name"):
        store.set_mark(groups[0], "..")
    assert MarkStore(tmp_path, groups, []).marks == {groups[0].id: "person"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.test", "Origin": "http://other.test"},
    ],
)
def test_requests_from_other_origins_are_refused(server, groups, count_chips, headers):
    assert server.server_address[0] == "127.0.0.1"
    for body in (None, {"id": groups[0].id, "mark": "person"}):
        with send_request(server, "/marks", body, headers) as response:
            assert response.status == 403
    assert count_chips() == {}


@pytest.mark.parametrize(("body", "expected_status"), [({"id": "x", "mark": None}, 404), ({"id": 1}, 400)])
def test_invalid_mark_is_rejected(server, body, expected_status):
    with send_request(server, "/marks", body) as response:
        assert response.status == expected_status
