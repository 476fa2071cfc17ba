// Renders a tensor's shape, which Python sends as rich text, in the colours of its axes.
import { make } from "../page/dom.js";

/** @param {Rich} text */
export const plain = (text) =>
  text.map((part) => (typeof part === "string" ? part : part[0])).join("");

/**
 * A shape as an element. CSS draws its text from attributes, so it is never selected or copied.
 * @param {Rich} text
 */
export function shapeElement(text) {
  const parts = text.map((part) => {
    const [words, colour] = typeof part === "string" ? [part] : part;
    const element = make("span", { className: colour ? "axis" : "" });
    element.dataset.text = words;
    if (colour) element.style.color = `var(--${colour})`;
    return element;
  });
  return make("span", { className: "shape" }, ...parts);
}
