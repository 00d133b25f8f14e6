import pytest

from irsight.boards.profile import list_board_names, load_board
from irsight.core.errors import InputError

MINIMAL = 'title = "Mine"\n[systems.debian]\ntitle = "Debian"\npython = "3.11"\nglibc = "2.36"\n'


@pytest.mark.parametrize("name", ["pi-zero2", "pi4", "pi5"])
def test_raspberry_pi_defaults_to_trixie(name):
    assert load_board(name).resolve_system_name(None) == "trixie"


def test_names_ignore_case_and_separators():
    assert list_board_names() == ["jetson-nano", "jetson-orin", "pi-zero2", "pi4", "pi5"]
    assert all(load_board(name).instructions_per_cycle for name in list_board_names())
    assert load_board("Pi 5").page_size == 16384
    orin = load_board("jetson_orin")
    assert [orin.resolve_system_name(name) for name in (None, "JetPack 7")] == ["jetpack6", "jetpack7"]
    with pytest.raises(InputError, match="choose one of jetpack6, jetpack7, jetpack5"):
        orin.resolve_system_name("bookworm")
    with pytest.raises(InputError, match="unknown board 'pi3'"):
        load_board("pi3")


def test_a_profile_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "a.toml").write_text(MINIMAL)
    (tmp_path / "B.TOML").write_text(MINIMAL, encoding="utf-8-sig", newline="\r\n")
    assert load_board(str(tmp_path / "B.TOML")) == load_board(str(tmp_path / "a.toml"))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"3.11"', "3.10", "python is invalid; give a version .* in quotes"),
        ('"3.11"', '"3.9"', "python is invalid"),
        ('"Mine"', '"Mine\\npython=2"', "title is invalid"),
        ("glibc", "libc", "unknown field `libc`"),
        ('title = "Mine"', "", "missing required field `title`"),
        ("[systems", "slowdown = [nan]\n[systems", "Expected `float`.*slowdown"),
        (MINIMAL, 'title = "Mine"', "missing required field `systems`"),
    ],
)
def test_invalid_profile_names_the_key(tmp_path, old, new, expected):
    (tmp_path / "mine.toml").write_text(MINIMAL.replace(old, new))
    with pytest.raises(InputError, match=f"mine.toml: .*{expected}"):
        load_board(str(tmp_path / "mine.toml"))
