// Divides the window between the text and the explorer. It handles the splitter, the folded
// settings, the full screen and the on-screen keyboard. static/css/layout.css does the placing.
import { emit, find, findAll } from "./dom.js";
import { embedded } from "./site.js";

const html = document.documentElement;
/** The text's least and greatest share of the window, in percent. */
const [MIN_SHARE, MAX_SHARE] = [20, 70];
const KEY_STEP = 4;
/** A window this low, while a field has the focus, is taken to be under a keyboard. */
const KEYBOARD_HEIGHT = 520;
/** The delay after a field loses the focus, so that no button moves in the middle of a click. */
const BLUR_MS = 400;
const FIELDS = "input:is([type=text], [type=number], .answer), .cm-content";

/** @type {Element | null} The last element scrolled to. It is shown again after typing. */
let lastScrolledTo = null;

/**
 * Scroll the text, and nothing else, until an element shows, or as much of its start as fits.
 * @param {Element} element
 */
export function scrollTextTo(element) {
  lastScrolledTo = element;
  const scroller = element.closest(".steps");
  const { top, bottom, height } = element.getBoundingClientRect();
  if (!scroller || !height) return;
  const room = scroller.getBoundingClientRect();
  const [above, below] = [top - room.top - 8, bottom - room.bottom + 8];
  scroller.scrollTop += Math.min(above, Math.max(below, 0));
}

/** Show again what was last scrolled to, after the text's layout has changed. */
export function scrollTextBack() {
  if (lastScrolledTo) scrollTextTo(lastScrolledTo);
}

/** Scroll the text to its start, and forget what was scrolled to. */
export function scrollTextToStart() {
  lastScrolledTo = null;
  for (const steps of findAll(".lesson .steps")) steps.scrollTop = 0;
}

/** Close the on-screen keyboard, to make room for the picture of what was typed. */
export function closeKeyboard() {
  if (html.dataset.typing) /** @type {HTMLElement} */ (document.activeElement)?.blur();
}

function enableSplitter() {
  const [main, splitter] = [find("main"), find(".splitter")];
  const isStacked = () => html.dataset.panes === "stacked";
  const length = (/** @type {HTMLElement} */ part) =>
    isStacked() ? part.offsetHeight : part.offsetWidth;
  const whole = () => length(find(".pane")) + length(splitter) + length(find(".explorer")) || 1;
  const share = () => (100 * length(find(".pane"))) / whole();
  const report = () => {
    splitter.setAttribute("aria-valuenow", `${Math.round(share())}`);
    splitter.setAttribute("aria-orientation", isStacked() ? "horizontal" : "vertical");
  };
  /** @param {number | null} percent Null for the usual share. */
  const resize = (percent) => {
    const value = percent === null ? "" : `${Math.min(Math.max(percent, MIN_SHARE), MAX_SHARE)}%`;
    main.style.setProperty(`--text-${html.dataset.panes}`, value);
    report();
  };

  splitter.addEventListener("pointerdown", (start) => {
    const before = share();
    start.preventDefault(); // Or the drag would select text.
    splitter.setPointerCapture(start.pointerId);
    splitter.onpointermove = ({ clientX, clientY }) => {
      const moved = isStacked() ? start.clientY - clientY : clientX - start.clientX;
      resize(before + (100 * moved) / whole());
    };
  });
  splitter.addEventListener("lostpointercapture", () => (splitter.onpointermove = null));
  splitter.addEventListener("dblclick", () => resize(null));
  splitter.addEventListener("keydown", (event) => {
    const [less, more] = [share() - KEY_STEP, share() + KEY_STEP];
    /** @type {Record<string, number | null>} */
    const targets = { ArrowLeft: less, ArrowDown: less, ArrowRight: more, ArrowUp: more };
    Object.assign(targets, { Home: MIN_SHARE, End: MAX_SHARE, Enter: null });
    if (!(event.key in targets)) return;
    event.preventDefault();
    resize(targets[event.key]);
  });
  new ResizeObserver(report).observe(main);
}

export const isPresenting = () => html.matches(".presenting");

/**
 * Enter or leave the full screen, for the enlarged picture or for presenting.
 * @param {"enlarged" | "presenting"} use
 * @param {boolean} wanted
 */
export function setFullScreen(use, wanted) {
  if (html.classList.contains(use) === wanted) return;
  html.classList.toggle(use, wanted);
  if (wanted) setFullScreen(use === "enlarged" ? "presenting" : "enlarged", false);
  find("#enlarge").setAttribute("aria-pressed", `${html.matches(".enlarged")}`);
  // Where the browser refuses, as on an iPhone, it still gets the whole window.
  if (html.matches(".enlarged, .presenting")) html.requestFullscreen?.().catch(() => {});
  else if (document.fullscreenElement) document.exitFullscreen();
  emit(use);
}

function enableFullScreen() {
  const leaveFullScreen = () => {
    setFullScreen("enlarged", false);
    setFullScreen("presenting", false);
  };
  html.classList.toggle("framed-in", embedded && !document.fullscreenEnabled);
  find("#enlarge").addEventListener("click", () =>
    setFullScreen("enlarged", !html.matches(".enlarged")),
  );
  document.addEventListener(
    "fullscreenchange",
    () => document.fullscreenElement || leaveFullScreen(),
  );
  addEventListener("popstate", () => setFullScreen("enlarged", false));
  addEventListener("keydown", ({ key }) => {
    if (key === "Escape" && !document.querySelector("dialog[open]")) leaveFullScreen();
  });
}

/** Fit the page into the space that a phone's on-screen keyboard leaves. */
function makeRoomForKeyboard() {
  const visible = window.visualViewport;
  if (!visible || embedded) return;
  const fit = () => {
    const field = document.activeElement?.closest(`main :is(${FIELDS})`);
    const height = visible.height * visible.scale; // Zooming in is no keyboard.
    const covered = height < KEYBOARD_HEIGHT || height < html.clientHeight * 0.8;
    if (!field || !covered) {
      const wasTyping = html.dataset.typing;
      delete html.dataset.typing;
      return wasTyping && scrollTextBack();
    }
    html.dataset.typing = field.closest(".pane") ? "text" : "settings";
    html.style.setProperty("--visible", `${height}px`);
    if (visible.scale < 1.01) scrollTo(0, 0); // Safari pans the page to the field.
    scrollTextTo(caretLine() ?? field);
  };
  visible.addEventListener("resize", fit);
  addEventListener("focusin", ({ target }) => Object(target).matches?.(FIELDS) && fit());
  addEventListener("focusout", () => setTimeout(fit, BLUR_MS));
}

function caretLine() {
  const node = getSelection()?.focusNode;
  return (node instanceof Element ? node : node?.parentElement)?.closest(".cm-focused .cm-line");
}

export function enablePanes() {
  const unfold = find("#unfold");
  unfold.addEventListener("click", () =>
    unfold.setAttribute("aria-expanded", `${html.classList.toggle("unfolded")}`),
  );
  enableSplitter();
  enableFullScreen();
  makeRoomForKeyboard();
}
