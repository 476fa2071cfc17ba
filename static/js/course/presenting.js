// Presentation mode: a lesson or a snippet on the full screen, driven by keys or a clicker.
import { find, findAll, listen, make, on } from "../page/dom.js";
import { isPresenting, setFullScreen } from "../page/panes.js";
import { Lesson } from "./lesson/lesson.js";
import { isContents } from "./router.js";

/** @type {Record<string, number>} */
const PAGING_KEYS = { PageDown: 1, PageUp: -1, " ": 1 };
/** @type {Record<string, number>} */
const ARROWS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
/** The keys that reveal an answer. The third button of many clickers sends a full stop. */
const REVEALS = ["r", "."];
const FIELDS = "input:not([type=radio], [type=range]), textarea, select, [contenteditable], dialog";
const USE_ARROWS = "input, [role=grid], [role=separator], [role=tree], .picture, .words, .output";
const USE_SPACE = "input, button, summary";
/** The scales of the text to try, from the preferred one to the smallest that is legible. */
const SCALES = [1, 0.92, 0.84, 0.77, 0.7];

/** Shrink the text of a step that would scroll, since a clicker cannot scroll. */
function fitText() {
  for (const steps of findAll(".lesson .steps")) {
    for (const scale of isPresenting() ? SCALES : [1]) {
      steps.style.setProperty("--fit", `${scale}`);
      if (steps.scrollHeight <= steps.clientHeight) break;
    }
  }
}

function addBar() {
  const key = (/** @type {string} */ name) => make("kbd", {}, name);
  const leave = make("button", { type: "button", className: "quiet present" }, "Stop presenting");
  const answer = make(
    "span",
    { className: "for-lessons" },
    key("R"),
    " reveals the answer. Typed answers are not saved.",
  );
  const keys = make("span", {}, key("←"), " ", key("→"), " move through the steps. ", answer);
  document.head.append(make("style", {}, STYLES.presenting));
  document.body.append(make("footer", { id: "presenter", lang: "en" }, keys, leave));
}

/**
 * @param {import("../explorer/explorer.js").Explorer} explorer
 * @param {import("./router.js").Router} router
 */
export function enablePresenting(explorer, router) {
  const toggle = () => {
    if (!document.querySelector("#presenter")) addBar();
    setFullScreen("presenting", !isPresenting());
  };
  listen("presenting", () => {
    // Move the focus off the pressed button, which would take the space bar.
    (findAll(".step.current h2")[0] ?? find("h1")).focus({ preventScroll: true });
    fitText();
  });
  on(document, "click", ".present", toggle);
  const refit = () => isPresenting() && fitText();
  for (const name of ["step", "frame", "help", "verdict"]) listen(name, refit);
  addEventListener("resize", refit);

  addEventListener("keydown", (event) => {
    const { key, target, shiftKey } = event;
    const isIn = (/** @type {string} */ selector) =>
      target instanceof Element && target.closest(selector);
    const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
    if (isTaken || isIn(FIELDS) || isContents()) return;
    if (key.toLowerCase() === "p" && !event.repeat) return toggle();
    if (!isPresenting()) return;

    const { page } = router;
    if (REVEALS.includes(key.toLowerCase())) return page instanceof Lesson && page.reveal();
    const by = PAGING_KEYS[key] ?? (isIn(USE_ARROWS) ? 0 : ARROWS[key]);
    if (!by || (key === " " && isIn(USE_SPACE))) return;
    event.preventDefault();
    const way = key === " " && shiftKey ? -1 : by;
    if (page instanceof Lesson) page.turn(way);
    else explorer.act({ do: "advance", by: way });
  });
}
