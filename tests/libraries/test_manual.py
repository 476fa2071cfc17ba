"""What the manual says is supported, against the code."""

import re

from tensor_explorer.libraries.torch.machinery.namespaces.real_names import PYTORCH_NAMES
from tests.libraries import supported_names

GUIDE = supported_names.PAGE.with_name("torch.md")


def test_the_list_of_names_is_current():
    assert supported_names.PAGE.read_text() == supported_names.page()


def test_every_name_in_the_summary_exists():
    summary = GUIDE.read_text().partition("## What is supported")[2].partition("\n## ")[0]
    known = {
        part for path, names in supported_names.owners() for part in [*path.split("."), *names]
    }
    named = {name.rpartition(".")[2] for name in re.findall(r"`([A-Za-z][\w.]*)`", summary)}
    assert len(named) > 100
    assert named - known == set()


def test_no_name_is_offered_that_pytorch_lacks():
    for path, names in supported_names.owners():
        if path in PYTORCH_NAMES:
            assert set(names) - set(PYTORCH_NAMES[path]) == set(), path
