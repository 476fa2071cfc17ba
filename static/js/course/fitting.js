// Fits a step's text, pictures, formulas and tables to the screen, while it is presented.
import { findAll } from "../page/dom.js";

const [LEAST_SCALE, MOST_SHARE] = [0.7, 0.9];
/** The scales of the text to try in turn, each with the share of a page that a picture may take. */
const SCALES = [
  [1, MOST_SHARE],
  [1, 0.7],
  [0.92, 0.65],
  [0.84, 0.6],
  [0.77, 0.55],
  [LEAST_SCALE, 0.45],
];
/** Padding does not shrink with the type, so the type shrinks a little more. */
const SPARE = 0.92;
/** If something would have to shrink below this share of its width, the text gets more room. */
const CRAMPED = 0.7;
/** A picture this many times as wide as it is high is limited by the text's width. */
const WIDE_RATIO = 2;

/**
 * Shrink the formulas and tables that are wider than the text. Past a limit they scroll sideways.
 * @param {HTMLElement[]} parts
 * @returns {number[]} The share of each that fitted before.
 */
function fitWidths(parts) {
  // All are measured together, since each layout of a large formula or table is slow.
  for (const part of parts) part.classList.add("wide");
  for (const part of parts) part.style.setProperty("--narrow", "1");
  const shares = parts.map((part) => part.clientWidth / part.scrollWidth);
  for (const [place, part] of parts.entries()) {
    part.classList.toggle("wide", shares[place] < 1);
    part.style.setProperty("--narrow", `${SPARE * shares[place]}`);
  }
  return shares;
}

/**
 * Give the text the largest scale at which it fits, or else the smallest that is legible.
 * @param {HTMLElement} steps The box in which a lesson's text scrolls.
 * @returns {boolean} Whether the scale has changed.
 */
export function fitText(steps) {
  const before = steps.style.getPropertyValue("--fit");
  const parts = findAll(".current :is(.math, table)", steps);
  const offsets = [steps, ...parts].map((part) => ({
    part,
    left: part.scrollLeft,
    top: part.scrollTop,
  }));
  /** @type {(scale: number, share: number) => boolean} A picture gets that share of a page. */
  const fitsAt = (scale, share) => {
    steps.style.setProperty("--fit", `${scale}`);
    steps.style.setProperty("--tallest", `${share * steps.clientHeight}px`);
    fitWidths(parts);
    return steps.scrollHeight <= steps.clientHeight;
  };

  steps.classList.remove("widened");
  steps.style.setProperty("--fit", "1");
  const shares = fitWidths(parts);
  for (const image of steps.querySelectorAll("img")) {
    const ratio = image.naturalWidth / image.naturalHeight || 1;
    image.style.setProperty("--ratio", `${ratio}`);
    if (ratio >= WIDE_RATIO && image.checkVisibility())
      shares.push(steps.clientWidth / image.naturalWidth);
  }
  steps.classList.toggle(
    "widened",
    shares.some((share) => share < CRAMPED),
  );
  // A step that takes several pages anyway has room for a large picture.
  if (!SCALES.some(([scale, share]) => fitsAt(scale, share))) fitsAt(LEAST_SCALE, MOST_SHARE);
  for (const { part, ...offset } of offsets) part.scrollTo(offset);
  return steps.style.getPropertyValue("--fit") !== before;
}
