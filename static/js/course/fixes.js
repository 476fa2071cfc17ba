// Handles the fix button of a warning about a likely bug: edits the code, and runs it again.
import { on } from "../page/dom.js";
import { playgroundState } from "./code/code-field.js";
import { Lesson } from "./lesson/lesson.js";

/**
 * @param {import("../explorer/explorer.js").Explorer} explorer
 * @param {import("./router.js").Router} router
 */
export function enableFixes(explorer, router) {
  on(document, "click", ".fix [data-edit]", ({ dataset }) => {
    const [{ frame }, { page }] = [explorer, router];
    if (!frame || !page) return;
    const fields = page instanceof Lesson ? [...page.blocks, ...page.exercises] : [page];
    const code = fields
      .map((each) => each.code)
      .find(
        (each) => each?.element.offsetParent && each.isDrawn && each.text === frame.settings.code,
      );
    const [start, end, text] = JSON.parse(String(dataset.edit));
    if (!code?.replace(start, end, text)) return;
    // Accepting one edit is no consent to run the rest of a link's code without its checks.
    if (!frame.details.untrusted) code.onRun();
    else if (page instanceof Lesson)
      explorer.showState(playgroundState(code.takeForRun(), frame), { trusted: false });
    else page.run(false);
  });
}
