// The dialog "My record", which lists the solved exercises for printing or saving as a PDF.
import { find, findAll, make, on } from "../page/dom.js";
import { progress } from "./saving/progress.js";
import { root } from "../page/site.js";

/**
 * @param {string} heading
 * @param {string[]} keys
 * @param {Node[]} details
 */
function row(heading, keys, ...details) {
  const done = keys.filter((key) => key in progress().solved).length;
  const count = make("td", {}, `${done} of ${keys.length}`);
  count.classList.toggle("complete", done === keys.length);
  return make("tr", {}, make("th", { scope: "row" }, heading, ...details), count);
}

function fill() {
  const { solved } = progress();
  const lessons = findAll(".menu [data-exercises]")
    .map((tally) => ({
      title: tally.previousSibling?.textContent?.trim() ?? "",
      keys: /** @type {string[]} */ (JSON.parse(String(tally.dataset.exercises))),
    }))
    .filter(({ keys }) => keys.length);
  const rows = lessons.map(({ title, keys }) => {
    const names = keys.filter((key) => key in solved).map((key) => key.split("/")[1]);
    return row(title, keys, make("small", {}, names.join(", ").replaceAll("-", " ")));
  });
  find("#record tbody").replaceChildren(...rows);
  const everything = lessons.flatMap(({ keys }) => keys);
  find("#record tfoot").replaceChildren(row("In all", everything));
  const today = new Date().toLocaleDateString("en-GB", { dateStyle: "long" });
  find("#record-source").textContent =
    `${find(".brand span").textContent} at ${root.host}${root.pathname}, ${today}`;
}

export function enableRecord() {
  /** @type {HTMLDialogElement} */
  const dialog = find("#record");
  on(document, "click", "#open-record", () => {
    // The menu closes behind the dialog, so focus has to return to its heading.
    find(".menu").removeAttribute("open");
    find(".menu summary").focus();
    fill();
    dialog.showModal();
  });
  on(dialog, "click", "#print-record", () => print());
}
