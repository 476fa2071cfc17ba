"""Links that `check` accepts lead somewhere in every output."""

import re
from posixpath import dirname, join, normpath
from urllib.parse import unquote, urlsplit

import pytest

from tensor_explorer.course.model import LessonError
from tensor_explorer.course.reading.reader import read_lesson
from tensor_explorer.site.build import site_files

START = "# Title\n\n## Step\n\n```explorer slicing\n```\n\n"
LINKS = (
    "[a](embed.html?explorer=views#v=1) [b](embed.html?lesson=b) [c](playground.html) "
    "[d](contents.html) [e](b.markdown#step) [f](#step) ![g](dot.svg)"
)


@pytest.mark.parametrize("scorm", [False, True])
def test_every_link_leads_to_a_file(tmp_path, scorm):
    (tmp_path / "a.md").write_text(START.replace("\n\n", f"\n\n{LINKS}\n\n", 1) + LINKS)
    (tmp_path / "b.markdown").write_text(START)
    (tmp_path / "dot.svg").write_text("<svg/>")
    files, targets = site_files(tmp_path, scorm), set()
    for page in (name for name in files if name.endswith(".html")):
        for address in re.findall(r'<(?:a href|img src)="([^"]*)"', files[page].decode()):
            if (parts := urlsplit(address)).path and not parts.scheme:
                targets.add(normpath(join(dirname(page), unquote(parts.path))))
    assert "embed.html" in targets
    assert targets <= {*files}


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("embed.html?lesson=b", "there is no lesson `b`: use a"),
        ("embed.html?explorer=slices", "there is no explorer `slices`"),
        ("C:/course/a.md", "is not part of the site"),
    ],
)
def test_a_link_that_leads_nowhere_is_refused(tmp_path, address, cause):
    (tmp_path / "a.md").write_text(f"{START}[a]({address})")
    with pytest.raises(LessonError, match=rf"a\.md:8: .*{cause}"):
        read_lesson(tmp_path / "a.md")


def test_a_link_from_the_server_s_root_gets_a_warning(tmp_path):
    (tmp_path / "a.md").write_text(f"{START}[a](//example.org/a)\n[b](/notes.pdf)")
    [warning] = read_lesson(tmp_path / "a.md").warnings
    assert (warning.line, warning.cause.split()[0]) == (9, "/notes.pdf")
