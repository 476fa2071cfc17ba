// Tells the CSS how much height a lesson's step needs on a phone, for its picture and for the start
// of its text. It is set as the step opens, so that the text does not move while it is in use.
import { find, listen } from "../page/dom.js";
import { still } from "../explorer/stills.js";
import { Lesson } from "./lesson/lesson.js";

/** The height of a heading and three lines. Less would be too little to read in. */
const MIN_TEXT_HEIGHT = 102;
const SENTENCE_END = /[.?!:](\s|$)/;

/**
 * The lower edge of a step's first sentence, or of its heading if it begins with something else.
 * @param {HTMLElement} step
 */
function endOfFirstSentence(step) {
  const heading = find("h2", step);
  const paragraph = step.querySelector("h2 + p, h2 + .exercise .ask");
  if (!paragraph) return heading.getBoundingClientRect().bottom;
  const texts = document.createTreeWalker(paragraph, NodeFilter.SHOW_TEXT);
  const sentence = new Range();
  sentence.selectNodeContents(paragraph);
  for (let text; (text = texts.nextNode());) {
    const end = String(text.nodeValue).search(SENTENCE_END);
    if (end < 0 || text.parentElement?.closest("code, math")) continue;
    sentence.setEnd(text, end + 1);
    break;
  }
  return sentence.getBoundingClientRect().bottom;
}

/** @param {Lesson} lesson */
function setHeights({ pane, data, number, sections, currentExercises }) {
  // An exercise's own picture replaces the step's.
  const own = currentExercises.flatMap(({ id }) => data.exercises[id].still ?? []);
  const needs = (own.length ? own : [data.steps[number].still]).map(
    (each) => still(data, each).phoneHeights,
  );
  const start = endOfFirstSentence(sections[number]) - find(".text").getBoundingClientRect().top;
  const footer = pane.offsetHeight - find(".steps", pane).clientHeight;
  const heights = {
    "--wanted-picture": Math.max(...needs.map(({ picture }) => picture)),
    "--wanted-explorer": Math.max(...needs.map(({ picture, around }) => picture + around)),
    "--least-text": Math.max(Math.ceil(start) + 2, MIN_TEXT_HEIGHT) + footer,
  };
  for (const [name, height] of Object.entries(heights))
    find("main").style.setProperty(name, `${height}px`);
}

/** @param {import("./router.js").Router} router */
export function fitStepsToPhone(router) {
  const fit = () => router.page instanceof Lesson && setHeights(router.page);
  listen("step", fit);
  matchMedia("(orientation: portrait)").addEventListener("change", fit);
  document.fonts.ready.then(fit);
}
