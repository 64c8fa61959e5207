import errno
import os
from contextlib import nullcontext

import pytest

from hi_daq import whole_files
from hi_daq.whole_files import remove_unfinished, written_whole


def as_file(path):
    path.write_text("new")


def as_folder(path):
    path.mkdir()
    as_file(path / "inner")


def interrupt(path, write):
    with written_whole(path) as partial:
        write(partial)
        raise KeyboardInterrupt


@pytest.mark.parametrize("write", [as_file, as_folder])
def test_an_interruption_leaves_what_was_there_and_nothing_else(tmp_path, write):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupt(tmp_path / "a", write)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_all_is_synced_before_it_has_its_name_and_the_name_after(tmp_path, monkeypatch):
    synced, target = [], tmp_path / "a"
    monkeypatch.setattr(whole_files, "sync", lambda path: synced.append((path, target.exists())))
    with written_whole(target) as partial:
        as_folder(partial)
    assert synced == [(partial / "inner", False), (partial, False), (tmp_path, True)]
    assert (target / "inner").read_text() == "new"


def test_two_writers_at_once_do_not_mix(tmp_path):
    with written_whole(tmp_path / "a") as outer, written_whole(tmp_path / "a") as inner:
        outer.write_text("last")
        inner.write_text("first")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["last"]


@pytest.mark.parametrize(("code", "kept"), [(errno.EINVAL, True), (errno.EIO, False)])
def test_a_share_that_cannot_sync_is_written_and_a_failing_disk_is_not(
    tmp_path, monkeypatch, code, kept
):
    def refuse(_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", refuse)
    with (
        nullcontext() if kept else pytest.raises(OSError, match="Input/output"),
        written_whole(tmp_path / "a") as partial,
    ):
        as_file(partial)
    assert [path.name for path in tmp_path.iterdir()] == ["a"] * kept


def test_only_a_file_s_own_leftovers_are_removed(tmp_path):
    for name in ("a[1]", ".a[1].1a2b3c.part", ".a1.1a2b3c.part"):
        (tmp_path / name).touch()
    remove_unfinished(tmp_path / "a[1]")
    assert {path.name for path in tmp_path.iterdir()} == {"a[1]", ".a1.1a2b3c.part"}
