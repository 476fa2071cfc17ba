// Steps a field for a whole number up and down, by the arrow keys and by the arrows beside it.
// It is a text box, since a browser's own number box drops letters: it turns 3x3 into 33.
import { on } from "./dom.js";

/** @type {Record<string, number>} */
const KEYS = { ArrowUp: 1, ArrowDown: -1 };

/**
 * @param {HTMLInputElement} field
 * @param {number} by
 */
function step(field, by) {
  const from = Number(/^\d+$/.test(field.value) ? field.value : field.ariaValueNow);
  const [low, high] = [Number(field.ariaValueMin), Number(field.ariaValueMax)];
  field.value = String(Math.min(Math.max(from + by, low), high));
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
}

export function enableSpinButtons() {
  on(document, "keydown", "[role=spinbutton]", (field, event) => {
    if (!(event.key in KEYS)) return;
    event.preventDefault();
    step(field, KEYS[event.key]);
  });
  on(document, "click", ".spin", (arrows, { offsetY }) => {
    const field = /** @type {HTMLInputElement} */ (arrows.previousElementSibling);
    step(field, offsetY < arrows.offsetHeight / 2 ? 1 : -1);
  });
}
