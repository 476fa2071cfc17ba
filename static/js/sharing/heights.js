// Measures the iframe height that the embedded app should ask of the page that hosts it.
import { find, findAll } from "../page/dom.js";
import { Lesson } from "../course/lesson/lesson.js";
import { still } from "../explorer/stills.js";

/** The least height for the explorer. It is above the height at which the settings fold away. */
const UNFOLDED_HEIGHT = 420;

/**
 * The height that the embed needs. It fills whatever height the frame has, so this adds up what
 * each stretching part lacks or has to spare. The sum does not depend on the frame's height.
 * @param {number} picture The picture's preferred height.
 */
export function wantedHeight(picture) {
  const { dataset, style } = document.documentElement;
  const [explorer, pane] = [find(".explorer"), find(".pane")];
  const height = (/** @type {Element} */ part) => part.getBoundingClientRect().height;
  const hidden = findAll(".words, .controls").map((part) => part.scrollHeight - part.clientHeight);
  const drawn = height(explorer) - height(find(".box")) + picture + hidden[0] + hidden[1];
  const forExplorer = Math.ceil(Math.max(drawn, UNFOLDED_HEIGHT));
  style.setProperty("--wanted-picture", `${picture}px`);
  const around = height(document.body) - height(explorer);
  if (pane.matches(".alone")) return Math.ceil(around + forExplorer);

  const forText = Math.ceil(height(pane) - height(find(".steps")) + height(find(".text")));
  style.setProperty("--wanted-text", `${forText}px`);
  style.setProperty("--wanted-explorer", `${forExplorer}px`);
  if (dataset.panes === "beside") return Math.ceil(around + Math.max(forExplorer, forText));
  return Math.ceil(height(document.body) - height(explorer) - height(pane) + forExplorer + forText);
}

/**
 * The height that the lesson's tallest step needs, or 0 if there are no other steps.
 * It lays out each step of the lesson from its pre-rendered frame, and puts all back before a
 * paint. Python must not be running.
 * @param {import("../explorer/explorer.js").Explorer} explorer
 * @param {import("../course/router.js").Router["page"]} page
 */
export function tallestStep({ stage, controls, frame }, page) {
  if (!(page instanceof Lesson) || page.pane.matches(".one-exercise") || !frame) return 0;
  const { data, sections } = page;
  const layOut = (/** @type {number} */ number, /** @type {StillFrame} */ shown) => {
    sections.forEach((section, other) => section.classList.toggle("current", other === number));
    find(".words .still").innerHTML = shown.readout;
    controls.show(shown);
    return wantedHeight(shown.heights[stage.form()]);
  };
  const heights = data.steps.map((step, number) => layOut(number, still(data, step.still)));
  layOut(page.number, /** @type {StillFrame} */ (frame));
  return Math.max(...heights);
}
