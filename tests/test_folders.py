"""The source stays in folders that can be taken in at a glance."""

from collections import Counter

from tensor_explorer.locations import PACKAGE, STATIC

MOST_FILES = 20


def test_no_source_folder_has_more_than_twenty_files():
    files = [path for root in (PACKAGE, STATIC) for path in root.rglob("*") if path.is_file()]
    counts = Counter(path.parent for path in files if path.parent.name != "__pycache__")
    assert {folder: count for folder, count in counts.items() if count > MOST_FILES} == {}
