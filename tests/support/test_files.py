import errno

import pytest

import statediag as sd
from statediag.support.files import read_text, replacing, write_file


def fail_midway(path, error):
    with replacing(path) as stream:
        stream.write(b"half")
        raise error


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left"), sd.InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path, error, raised):
    path = write_file(tmp_path / "kept.txt", "old")
    with pytest.raises(raised):
        fail_midway(path, error)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_rewrite_keeps_permissions_and_links(tmp_path):
    path, link = write_file(tmp_path / "new folder/private.txt", "old"), tmp_path / "link.txt"
    path.chmod(0o600)
    link.symlink_to(path)
    write_file(link, "new")
    assert (read_text(path), path.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    write_file(tmp_path / "maze.toml", "")
    with pytest.raises(sd.InputError, match=r"Did you mean 'maze\.toml'"):
        read_text(tmp_path / "mzae.toml")
