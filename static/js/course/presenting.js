// Presentation mode: a lesson or a snippet on the full screen, driven by keys or a clicker.
import { find, findAll, listen, make, on } from "../page/dom.js";
import { isPresenting, scrollTextBack, scrollTextToStart, setFullScreen } from "../page/panes.js";
import { embedded } from "../page/site.js";
import { fitText } from "./fitting.js";
import { Lesson } from "./lesson/lesson.js";
import { markMore, scrollToEdge, turnPage } from "./paging.js";
import { isContents } from "./router.js";

/** @typedef {import("./paging.js").Way} Way */

/** @type {Record<string, Way>} These keys turn the page wherever the focus is. */
const PAGE_KEYS = { PageDown: 1, PageUp: -1 };
/** @type {Record<string, Way>} */
const ARROWS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
/** The keys that reveal an answer. The third button of many clickers sends a full stop. */
const REVEALS = ["r", "."];
const FIELDS = "input:not([type=radio], [type=range]), textarea, select, [contenteditable]";
const USE_ARROWS = "input, [role=grid], [role=separator]";
const USE_SPACE = "input, button, summary";
const EXPLORER_BOXES = ".explorer :is(.controls, .picture, .words)";

function addBar() {
  const key = (/** @type {string} */ name) => make("kbd", {}, name);
  const leave = make("button", { type: "button", className: "quiet present" }, "Stop presenting");
  const answer = make(
    "span",
    { className: "for-lessons" },
    key("R"),
    " reveals the answer. Answers are not saved.",
  );
  const keys = make("span", {}, key("←"), " ", key("→"), " move through the steps. ", answer);
  const more = make("span", { id: "more", hidden: true });
  document.head.append(make("style", {}, STYLES.presenting));
  document.body.append(make("footer", { id: "presenter", lang: "en" }, keys, more, leave));
}

function toggle() {
  if (!document.querySelector("#presenter")) addBar();
  setFullScreen("presenting", !isPresenting());
}

class Presenter {
  /** Whether the step was entered backwards, and so keeps to its end while its parts arrive. */
  #isAtEnd = false;
  /** Whether an answer has just been judged. Its field then leaves the clicker's keys alone. */
  #isJudged = false;
  /** The request for the frame in which to refit, or 0. */
  #scheduled = 0;
  #sizes = new ResizeObserver(() => this.#refitSoon());

  /**
   * @param {import("../explorer/explorer.js").Explorer} explorer
   * @param {import("./router.js").Router} router
   */
  constructor(explorer, router) {
    this.explorer = explorer;
    this.router = router;
    listen("presenting", () => {
      // Move the focus off the pressed button, which would take the space bar.
      (findAll(".step.current h2")[0] ?? find("h1")).focus({ preventScroll: true });
      this.#isAtEnd = false;
      this.#sizes.disconnect();
      scrollTextToStart();
      this.#refit();
    });
    for (const name of ["step", "help", "verdict"]) listen(name, () => this.#refit());
    listen("frame", () => this.#markPages());
    listen("verdict", () => (this.#isJudged = true));
    for (const type of ["pointerdown", "input", "wheel"])
      addEventListener(type, () => (this.#isJudged = this.#isAtEnd = false), { passive: true });
    document.addEventListener("scroll", () => isPresenting() && markMore(this.#boxes), true);
    // In the capturing phase, since an editor would take PageDown for itself.
    addEventListener("keydown", (event) => this.#onKey(event), true);
  }

  /** The boxes that a clicker reads through. A snippet's code follows its steps by itself. */
  get #boxes() {
    return findAll(`.lesson .steps, ${EXPLORER_BOXES}`);
  }

  #refitSoon() {
    this.#scheduled ||= requestAnimationFrame(() => this.#refit());
  }

  #refit() {
    cancelAnimationFrame(this.#scheduled);
    this.#scheduled = 0;
    if (isPresenting() && findAll(".lesson .steps").some(fitText)) scrollTextBack();
    this.#markPages();
  }

  #markPages() {
    if (!isPresenting()) return;
    const boxes = this.#boxes;
    for (const box of boxes) {
      if (this.#isAtEnd) scrollToEdge(box, 1);
      // Editors, pictures and Panel's readout arrive later, and change what fits.
      for (const part of [box, ...box.children]) this.#sizes.observe(part);
    }
    markMore(boxes);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const { key, target, shiftKey } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (!(target instanceof Element) || target.closest("dialog") || isContents()) return;
    const isAfterVerdict = this.#isJudged && (key in ARROWS || key === ".");
    const isClicker = isPresenting() && !shiftKey && (key in PAGE_KEYS || isAfterVerdict);
    this.#isJudged &&= isClicker;
    const takes = (/** @type {string} */ selector) => !isClicker && target.closest(selector);
    if (takes(FIELDS)) return;
    if (key.toLowerCase() === "p" && !event.repeat) return toggle();

    const reveals = REVEALS.includes(key.toLowerCase());
    const isSpace = key === " " && !takes(USE_SPACE);
    const way = isSpace
      ? shiftKey
        ? -1
        : 1
      : (PAGE_KEYS[key] ?? (!takes(USE_ARROWS) && ARROWS[key]));
    if (!isPresenting() || !(reveals || way)) return;
    event.preventDefault();
    event.stopPropagation();
    if (target instanceof HTMLElement && target.closest(FIELDS)) target.blur();
    if (this.#scheduled) this.#refit();
    const { page } = this.router;
    if (!(page instanceof Lesson)) return way && this.#moveInSnippet(way);
    if (way) return this.#moveInLesson(page, way);
    this.#isAtEnd = false;
    page.reveal();
  }

  /**
   * Go to the next page of the step, or else the next step, or else the next lesson.
   * @param {Lesson} lesson
   * @param {Way} way
   */
  #moveInLesson(lesson, way) {
    const [previous, next] = ["prev", "next"].map((rel) =>
      embedded ? undefined : lesson.pane.querySelector(`a[rel=${rel}]`)?.getAttribute("href"),
    );
    const isLoading = [previous, next].some(
      (to) => to && new URL(to).pathname === location.pathname,
    );
    if (isLoading) return;
    this.#isAtEnd = false;
    if (turnPage(this.#boxes, way)) return;
    const neighbour = way > 0 ? next : previous;
    const hasStep = lesson.number + way in lesson.sections;
    this.#isAtEnd = way < 0 && Boolean(hasStep || neighbour);
    if (hasStep) lesson.turn(way);
    else if (neighbour) this.router.go(neighbour);
  }

  /**
   * Go to the next page of the readout, or else the next operation, or else the code's output.
   * @param {Way} way
   */
  async #moveInSnippet(way) {
    const { explorer } = this;
    if (turnPage(this.#boxes, way)) return;
    const before = JSON.stringify(explorer.state);
    await explorer.act({ do: "advance", by: way });
    if (JSON.stringify(explorer.state) === before) turnPage(findAll(".playground .steps"), way);
    else find(".words").scrollTop = 0;
  }
}

/**
 * @param {import("../explorer/explorer.js").Explorer} explorer
 * @param {import("./router.js").Router} router
 */
export function enablePresenting(explorer, router) {
  on(document, "click", ".present", toggle);
  new Presenter(explorer, router);
}
