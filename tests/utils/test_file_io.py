import pytest

from irsight.utils.file_io import replace_atomically, write_atomically


def test_writing_through_a_link_keeps_the_link(tmp_path):
    (tmp_path / "current").symlink_to("model")
    write_atomically(tmp_path / "current", b"new", mode=0o600)
    assert (tmp_path / "current").is_symlink() and (tmp_path / "model").read_bytes() == b"new"
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("directory", [False, True])
def test_an_interruption_leaves_the_old_file_and_no_temporary(tmp_path, directory):
    (tmp_path / "a").write_text("old")
    with (
        pytest.raises(KeyboardInterrupt),
        replace_atomically(tmp_path / "a", directory=directory) as temporary,
    ):
        (temporary / "b" if directory else temporary).write_text("new")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


@pytest.mark.parametrize("exists", [False, True])
def test_a_directory_gets_its_content_only_at_the_end(tmp_path, exists):
    if exists:
        (tmp_path / "a").mkdir()
    with replace_atomically(tmp_path / "a", directory=True) as temporary:
        (temporary / "b").write_text("new")
        assert not (tmp_path / "a/b").exists()
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "a", tmp_path / "a/b"]


def test_an_error_names_the_destination(tmp_path):
    with pytest.raises(FileNotFoundError) as error:
        write_atomically(tmp_path / "absent/a", b"")
    assert error.value.filename == str(tmp_path / "absent/a")
