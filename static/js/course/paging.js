// Turns the pages within a presented step: scrolls, in reading order, whatever does not fit.
import { find, findAll } from "../page/dom.js";

/** Less than this many pixels out of view are no more than a margin. */
const SLACK = 3;
/** The lines that two pages share, so that a line that one of them cuts is whole on the other. */
const OVERLAP_LINES = 2;
/** The share of its width by which something wide moves sideways. */
const SIDEWAYS = 0.7;
/** A page that would cut one of these begins with it instead. */
const WHOLES = "img, .math, tr, pre, .code, .choices, .helped > *, .feedback, .exercise";
const INNER = ".math, table, pre, .cm-scroller, .entries";

/** @typedef {"Top" | "Left"} Axis */
/** @typedef {1 | -1} Way Forward or back. */

/**
 * How many pixels a box can still scroll, or 0 if that would show nothing new.
 * @param {Element} box
 * @param {Axis} axis
 * @param {Way} way
 */
function remaining(box, axis, way) {
  const isDown = axis === "Top";
  const range = isDown ? box.scrollHeight - box.clientHeight : box.scrollWidth - box.clientWidth;
  const offset = Math.abs(box[`scroll${axis}`]);
  const left = way > 0 ? range - offset : offset;
  const overflow = left > SLACK ? getComputedStyle(box)[isDown ? "overflowY" : "overflowX"] : "";
  return ["auto", "scroll"].includes(overflow) ? left : 0;
}

/** @param {Element} box */
function pageHeight(box) {
  const line = 1.5 * parseFloat(getComputedStyle(box).fontSize);
  return Math.max(box.clientHeight - OVERLAP_LINES * line, box.clientHeight / 2);
}

/**
 * Whether a part is in view in its box: wholly, or as far as a part of its height can be.
 * @param {Element} part
 * @param {Element} box
 */
function isInView(part, box) {
  const [own, room] = [part, box].map((each) => each.getBoundingClientRect());
  const shown = Math.min(own.bottom, room.bottom) - Math.max(own.top, room.top);
  return shown > 0 && (shown >= own.height - SLACK || own.height > pageHeight(box) / 2);
}

/**
 * The scrolling boxes within some outer ones, in the order in which they are read.
 * @param {Element[]} boxes
 * @returns {[Element, Axis][]}
 */
function readingOrder(boxes) {
  return boxes.flatMap((box) =>
    [...findAll(INNER, box).filter((part) => isInView(part, box)), box].flatMap(
      (each) =>
        /** @type {[Element, Axis][]} */ ([
          [each, "Left"],
          [each, "Top"],
        ]),
    ),
  );
}

/**
 * The box that the next press scrolls. Going back, a page is still read before the one above it.
 * @param {Element[]} boxes
 * @param {Way} way
 */
const nextBox = (boxes, way) =>
  readingOrder(way > 0 ? boxes : boxes.toReversed()).find((each) => remaining(...each, way));

/**
 * How far to scroll for the next page: a page's height, or less to show a part that is cut whole.
 * @param {Element} box
 * @param {Way} way
 */
function pageDistance(box, way) {
  const [room, most] = [box.getBoundingClientRect(), pageHeight(box)];
  const distances = findAll(WHOLES, box).flatMap((part) => {
    const { top, bottom, height } = part.getBoundingClientRect();
    const start = way > 0 ? top - room.top : room.bottom - bottom;
    const isCut = start < room.height && start + height > room.height;
    const margin = Math.min((room.height - height) / 2, room.height - most);
    return isCut && margin >= 0 && start - margin > SLACK ? start - margin : [];
  });
  const distance = Math.min(most, ...distances);
  // A last page of only a margin would waste a press.
  const left = remaining(box, "Top", way);
  return left - distance < (room.height - most) / 4 ? left : distance;
}

/**
 * Scroll a box and all within it to the start (-1) or the end (1).
 * @param {Element} box
 * @param {Way} way
 */
export function scrollToEdge(box, way) {
  for (const part of [box, ...findAll(INNER, box)])
    part.scrollTo(way * part.scrollWidth, way * part.scrollHeight);
}

/**
 * Show the next or the previous page of some boxes, and say whether there was one.
 * @param {Element[]} boxes
 * @param {Way} way
 */
export function turnPage(boxes, way) {
  const [box, axis] = nextBox(boxes, way) ?? [];
  if (!box) return false;
  if (axis === "Left") {
    box.scrollLeft += way * SIDEWAYS * box.clientWidth;
    return true;
  }
  const parts = findAll(INNER, box);
  const [before, room] = [
    parts.map((part) => part.getBoundingClientRect()),
    box.getBoundingClientRect(),
  ];
  box.scrollTop += way * pageDistance(box, way);
  // A wide part that this page brings more of is read from its beginning.
  const isNew = (/** @type {DOMRect} */ { top, bottom }) =>
    way > 0 ? bottom > room.bottom + SLACK : top < room.top - SLACK;
  for (const [place, part] of parts.entries())
    if (isNew(before[place])) scrollToEdge(part, way > 0 ? -1 : 1);
  return true;
}

/**
 * Fade the edges beyond which there is more, and put the sign on the box that is scrolled next.
 * @param {Element[]} boxes
 */
export function markMore(boxes) {
  for (const box of boxes.flatMap((each) => [each, ...findAll(INNER, each)])) {
    box.classList.toggle("more-above", remaining(box, "Top", -1) > 0);
    box.classList.toggle("more-below", remaining(box, "Top", 1) > 0);
  }
  const [box, axis] = nextBox(boxes, 1) ?? [];
  const sign = find("#more");
  sign.hidden = !box;
  if (!box) return;
  const { left, right, top, bottom } = box.getBoundingClientRect();
  const room = (boxes.find((each) => each.contains(box)) ?? box).getBoundingClientRect();
  const [from, to] = [Math.max(top, room.top), Math.min(bottom, room.bottom)];
  const [x, y] = axis === "Top" ? [(left + right) / 2, to] : [right, (from + to) / 2];
  sign.textContent = axis === "Top" ? "More ↓" : "More →";
  sign.classList.toggle("sideways", axis === "Left");
  Object.assign(sign.style, { left: `${x}px`, top: `${y}px` });
}
