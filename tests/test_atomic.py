import errno

import pytest

from pcfix import FileError
from pcfix.atomic import atomic_write


@pytest.mark.parametrize(
    ("error", "raised"),
    [(OSError(errno.ENOSPC, "No space left on device"), FileError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path, error, raised):
    (path := tmp_path / "a").write_text("old")
    with pytest.raises(raised), atomic_write(path) as stream:
        stream.write(b"new")
        raise error
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    (path := tmp_path / "a").touch(0o600)
    mode = path.stat().st_mode
    (tmp_path / "link").symlink_to(path)
    with atomic_write(tmp_path / "link") as stream:
        stream.write(b"new")
    assert path.read_text() == "new" and path.stat().st_mode == mode and (tmp_path / "link").is_symlink()
