// The button with which a learner unfolds the step's text around an exercise that is embedded alone.
import { make } from "../../page/dom.js";

/**
 * Put the button at the top of the exercise's step, unless that has no text. embed.css does the rest.
 * @param {HTMLElement} exercise
 */
export function offerStepText(exercise) {
  const step = exercise.closest(".step");
  if (!step?.querySelector(":scope > :not(a[name], h2, .summary, .exercise, .print-only)")) return;
  const button = make("button", { type: "button", className: "step-text quiet" }, "Lesson text");
  button.ariaExpanded = "false";
  button.onclick = () => (button.ariaExpanded = String(step.classList.toggle("unfolded")));
  step.prepend(button);
}
