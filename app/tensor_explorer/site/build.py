"""Builds a whole site in memory from a folder of lessons."""

from pathlib import Path

from ..course.reading.reader import course_title, read_course
from ..course.verify import find_errors
from .errors import BuildError
from .offline import SERVICE_WORKER, service_worker
from .output.scorm import manifest
from .packing.assets import ELEMENT, Assets
from .rendering.pages import render_pages


def site_files(lessons: Path, scorm: bool = False) -> dict[str, bytes]:
    """Return every file's content by its address, pages last. A mistake in a lesson raises."""
    course = read_course(lessons)
    if found := [
        str(problem) for lesson in course for problem in find_errors(lesson, further=False)
    ]:
        raise BuildError("\n".join(found))
    assets = Assets()
    sources = assets.files | {name: path for each in course for name, path in each.pictures.items()}
    files = {address: path.read_bytes() for address, path in sources.items()}
    pages = render_pages(course, assets, scorm)
    files |= {address: html.encode() for address, html in pages.items()}
    if scorm:
        del files[ELEMENT]  # Files within an LMS are private, so nothing can embed them.
        title = course_title(course) or (course[0].title if len(course) == 1 else "Tensor Explorer")
        files["imsmanifest.xml"] = manifest(title, files)
    else:
        files[SERVICE_WORKER] = service_worker(assets.text("service-worker.js"), files)
    return files
