"""The commands that write files: `new`, `build` and `build --scorm`."""

import shlex
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from tensor_explorer.cli import main
from tensor_explorer.site.build import site_files
from tensor_explorer.site.errors import BuildError
from tensor_explorer.site.output.destination import refuse_lessons_as_destination
from tensor_explorer.site.output.folder import LOCK, write_site
from tensor_explorer.site.output.ownership import RECORD
from tensor_explorer.site.output.scorm import MAX_EXERCISES, exercise_codes, write_package

LESSON = "# Q & A <1>\n\n## Step\n\n```explorer playground\n```\n\n![A dot](dot.svg)\n"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def published(folder):
    return {name: data for name, data in contents(folder).items() if name not in (RECORD, LOCK)}


@pytest.fixture
def lessons(tmp_path):
    folder = tmp_path / "mes leçons"
    folder.mkdir()
    (folder / "Leçon 1.md").write_text(LESSON, "utf-8")
    (folder / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    return folder


def test_the_starter_passes_its_check_and_overwrites_nothing(tmp_path, capsys):
    folder = tmp_path / "a" / "course"
    assert main(["new", str(folder)]) == 0
    assert main(["check", str(folder)]) == 0
    [lesson] = folder.glob("*.md")
    lesson.write_text("Mine")
    assert main(["new", str(folder)]) == 1
    assert "is there already" in capsys.readouterr().err
    assert lesson.read_text() == "Mine"


def test_own_lessons_build_and_a_mistake_leaves_the_site_whole(lessons, tmp_path, capsys):
    command = ["build", str(tmp_path / "out"), "--lessons", str(lessons)]
    assert main(command) == 0
    before = contents(tmp_path / "out")
    pages = {"index.html", "lesson/leçon-1.html", "embed.html", "tensor-explorer.js"}
    assert pages <= before.keys()
    [picture] = (name for name in before if name.startswith("pictures/"))
    assert f'src="../{picture}"'.encode() in before["lesson/leçon-1.html"]

    (lessons / "Leçon 1.md").write_text(LESSON + "\n```python\n1 / 0\n```\n", "utf-8")
    assert main(command) == 1
    assert "Leçon 1.md:10: this code fails" in capsys.readouterr().err
    assert contents(tmp_path / "out") == before


def test_a_build_removes_only_what_an_earlier_one_wrote(tmp_path):
    write_site({"index.html": b"1", "lesson/old.html": b"1"}, tmp_path)
    (tmp_path / "lesson/notes.html").write_text("Mine")
    write_site({"index.html": b"2"}, tmp_path)
    after = contents(tmp_path)
    assert (after["index.html"], after["lesson/notes.html"]) == (b"2", b"Mine")
    assert "lesson/old.html" not in after


def test_a_build_stops_at_a_file_that_it_did_not_write(tmp_path):
    (tmp_path / "index.html").write_text("Mine")
    with pytest.raises(BuildError, match="is in the way"):
        write_site({"embed.html": b"1", "index.html": b"1"}, tmp_path)
    assert contents(tmp_path) == {"index.html": b"Mine"}


def test_a_changed_record_cannot_reach_outside_the_site(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "thesis.txt").write_text("Mine")
    (tmp_path / "out/.tensor-explorer.json").write_text('{"files": ["../thesis.txt"]}')
    write_site({"index.html": b"1"}, tmp_path / "out")
    assert (tmp_path / "thesis.txt").read_text() == "Mine"


def test_the_scorm_manifest_lists_every_file(lessons, tmp_path):
    assert main(["build", str(tmp_path / "out"), "--scorm", "--lessons", str(lessons)]) == 0
    with zipfile.ZipFile(tmp_path / "out/course-scorm.zip") as package:
        manifest, names = (
            ElementTree.fromstring(package.read("imsmanifest.xml")),
            package.namelist(),
        )
    [resource] = manifest.findall(".//{*}resource")
    assert manifest.findtext(".//{*}schemaversion") == "1.2"
    assert manifest.findtext(".//{*}item/{*}title") == "Q & A <1>"
    assert manifest.find(".//{*}item").get("identifierref") == resource.get("identifier")
    assert resource.get("{http://www.adlnet.org/xsd/adlcp_rootv1p2}scormtype") == "sco"
    assert resource.get("href") in names
    assert {unquote(file.get("href")) for file in resource} == {*names} - {"imsmanifest.xml"}


def test_a_package_replaces_only_an_earlier_package(tmp_path):
    for content in (b"1", b"2"):
        write_package({"index.html": content}, tmp_path / "course.zip")
    with zipfile.ZipFile(tmp_path / "course.zip") as package:
        assert package.read("index.html") == b"2"
    (tmp_path / "photos.zip").write_text("Mine")
    with pytest.raises(BuildError, match="is in the way"):
        write_package({}, tmp_path / "photos.zip")
    assert (tmp_path / "photos.zip").read_text() == "Mine"


def test_the_largest_course_fits_the_suspend_data():
    keys = [f"lesson/exercise-{number}" for number in range(MAX_EXERCISES)]
    assert len(f"1;{''.join(exercise_codes(keys).values())};") <= 4096
    with pytest.raises(BuildError, match="split it"):
        exercise_codes([*keys, "one/more"])


def test_serve_names_a_missing_folder(tmp_path, capsys):
    assert main(["serve", str(tmp_path / "typo")]) == 1
    assert "typo is not a folder" in capsys.readouterr().err


def test_a_file_that_happens_to_be_the_same_is_not_adopted(tmp_path):
    (tmp_path / "same.txt").write_bytes(b"same")
    write_site({"same.txt": b"same"}, tmp_path)
    write_site({}, tmp_path)
    assert (tmp_path / "same.txt").exists()


def test_check_reports_a_slip_in_a_steps_own_code(lessons, capsys):
    text = LESSON.replace("playground\n", "playground\ncode: np.arnge(6)\n")
    (lessons / "Leçon 1.md").write_text(text, "utf-8")
    assert main(["check", str(lessons)]) == 1
    assert "1.md:6: the explorer's code fails" in capsys.readouterr().out


def test_a_steps_id_cannot_clash_with_the_pages_own(lessons, tmp_path):
    (lessons / "Leçon 1.md").write_text(LESSON.replace("## Step", "## Play"), "utf-8")
    assert main(["build", str(tmp_path / "out"), "--lessons", str(lessons)]) == 0
    assert (tmp_path / "out/index.html").read_text("utf-8").count(' id="play"') == 1


@pytest.mark.parametrize("options", [[], ["--scorm"]])
def test_a_folder_of_lessons_is_not_built_into(lessons, capsys, options):
    before = contents(lessons)
    assert main(["build", str(lessons), *options]) == 1
    assert contents(lessons) == before
    advice = capsys.readouterr().err.splitlines()[1]
    target = lessons / ("course-scorm.zip" if options else "site")
    assert shlex.split(advice)[1:] == ["build", str(target), "--lessons", str(lessons), *options]


def test_a_readme_and_notes_beside_a_site_are_no_lessons(lessons, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "README.md").write_text(LESSON)
    refuse_lessons_as_destination(out, scorm=False)
    write_site({"index.html": b"1"}, out)
    (out / "notes.md").write_text("# Notes")
    refuse_lessons_as_destination(out, scorm=False)
    (out / "week-1.md").write_text(LESSON, "utf-16")
    with pytest.raises(BuildError, match=r"holds lessons, such as week-1\.md"):
        refuse_lessons_as_destination(out, scorm=False)


def test_builds_at_once_leave_one_whole_site(tmp_path):
    sites = [{"index.html": b"%d" % n, f"lesson/{n}.html": b"1"} for n in range(6)]
    with ThreadPoolExecutor(len(sites)) as pool:
        list(pool.map(write_site, sites, [tmp_path] * len(sites)))
    assert published(tmp_path) in sites
    write_site({}, tmp_path)
    assert published(tmp_path) == {}


@pytest.mark.sweep
@pytest.mark.parametrize("record", [None, b"", b'{"files": ["ind', b"[]", b'{"files": [1]}'])
def test_a_site_is_recognised_without_its_record(lessons, tmp_path, record):
    out = tmp_path / "out"
    write_site(site_files(lessons), out)
    theirs = {
        "lesson/copy.html": (out / "index.html").read_bytes(),
        "assets/a-0123456789ab.js": b"",
    }
    for name, content in theirs.items():
        (out / name).write_bytes(content)
    (out / RECORD).unlink()
    if record is not None:
        (out / RECORD).write_bytes(record)
    write_site({"index.html": b"2"}, out)
    assert published(out) == theirs | {"index.html": b"2"}


def test_a_linked_sub_folder_is_kept_up_and_others_files_in_it_stay(tmp_path):
    out, first, second = (tmp_path / name for name in ("out", "first", "second"))
    for folder in (out, first, second):
        folder.mkdir()
    (out / "lesson").symlink_to(first, target_is_directory=True)
    write_site({"lesson/a.html": b"1", "lesson/b.html": b"1"}, out)
    write_site({"lesson/a.html": b"2"}, out)
    assert contents(first) == {"a.html": b"2"}

    (second / "a.html").write_text("Mine")
    (out / "lesson").unlink()
    (out / "lesson").symlink_to(second, target_is_directory=True)
    with pytest.raises(BuildError, match="is in the way"):
        write_site({"lesson/a.html": b"3"}, out)
    write_site({}, out)
    assert contents(second) == {"a.html": b"Mine"}


def test_a_file_where_a_folder_belongs_is_named(tmp_path):
    (tmp_path / "lesson").write_text("Mine")
    with pytest.raises(BuildError, match="lesson is in the way"):
        write_site({"lesson/a.html": b"1"}, tmp_path)
