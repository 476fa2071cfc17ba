"""`serve` builds again when a file that it reads changes, and only then."""

from queue import Empty, Queue
from threading import Event, Thread

import pytest

from tensor_explorer.site.serving.rebuilding import watch_lessons


@pytest.fixture
def course(tmp_path):
    """A folder of lessons, and a queue that gets an item for each build that is asked for."""
    folder, builds, is_over = tmp_path / ".notes/course", Queue(), Event()
    for name in (".attachments", "week", "pictures"):
        (folder / name).mkdir(parents=True)
    (tmp_path / "shared.md").write_text("1")
    (folder / "linked.md").symlink_to(tmp_path / "shared.md")

    def watch():
        for _ in watch_lessons(folder):
            if is_over.is_set():
                return
            builds.put(None)

    thread = Thread(target=watch, daemon=True)
    thread.start()
    builds.get(timeout=10)
    yield folder, builds
    is_over.set()
    (folder / "last.md").write_text("1")
    thread.join()


def test_what_is_read_is_watched(course, tmp_path):
    folder, builds = course
    for name in ("a.markdown", "b.MD", "c.md.txt", ".attachments/d.png", "linked.md"):
        (folder / name).write_text("2")
        builds.get(timeout=10)
    (folder / "pictures").rename(tmp_path / "elsewhere")
    builds.get(timeout=10)


def test_what_is_not_read_is_not_watched(course):
    folder, builds = course
    for name in ("README.md", "_draft.md", ".a.md.swp", "week/a.md", "a.qmd"):
        (folder / name).write_text("2")
    with pytest.raises(Empty):
        builds.get(timeout=1)
