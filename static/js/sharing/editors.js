// Finds the editors on screen, whose code may differ from the code that last ran.
import { Lesson } from "../course/lesson/lesson.js";

/**
 * The code fields of the playground or of a lesson's step. The one in the picture comes first.
 * @param {import("../course/router.js").Router["page"]} page
 */
export function editorsOf(page) {
  if (page instanceof Lesson) return page.editors;
  return page ? [page.code] : [];
}
