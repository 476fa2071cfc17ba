// Runs embed.html, which tells the host page its height and events, and obeys the host's messages.
import { emit, findAll, listen } from "../page/dom.js";
import { accept, post } from "./messages.js";
import { tallestStep, wantedHeight } from "./heights.js";
import { query } from "../page/site.js";

const host = parent === window ? null : parent;

/**
 * Keep asking the host page to fit the iframe to the content, in our, Canvas's and H5P's formats.
 * @param {import("../explorer/explorer.js").Explorer} explorer
 */
function keepHeightFitted(explorer) {
  let [asked, picture] = [0, 0];
  const measure = () => {
    picture = explorer.frame?.heights[explorer.stage.form()] ?? picture;
    // The frame may be hidden, as in a closed tab of the host page, or on the full screen.
    const inPlace =
      explorer.stage.box.offsetParent && !document.querySelector(".enlarged, .presenting");
    return inPlace ? wantedHeight(picture) : 0;
  };
  const ask = () => {
    const height = (asked = measure());
    if (!height) return;
    post(host, "height", { height });
    host?.postMessage({ subject: "lti.frameResize", height }, "*");
    host?.postMessage({ context: "h5p", action: "resize", scrollHeight: height }, "*");
  };
  const greet = () => host?.postMessage({ context: "h5p", action: "hello" }, "*");
  addEventListener("message", ({ source, data }) => {
    if (source !== host || data?.context !== "h5p") return;
    if (data.action === "ready") greet();
    if (data.action === "hello") ask();
  });
  greet();
  ask(); // Browsers hold back the observer while a frame is off the screen.
  const update = () => Math.abs(measure() - asked) > 1 && ask();
  const observer = new ResizeObserver(() => setTimeout(update));
  for (const part of findAll("body, .box, .text")) observer.observe(part);
  listen("frame", update);
}

/** @param {import("../explorer/explorer.js").Explorer} explorer */
function reportEvents({ stage }) {
  let [lastState, lastSelection] = ["", ""];
  listen("python", ({ state }) => {
    if (state !== lastState) post(host, "python", { state });
    lastState = state;
  });
  listen("frame", (/** @type {Frame} */ { explorer, settings, selection }) => {
    if (!stage.isAnswered) return; // A still picture may be of another state than the one asked for.
    // Code may be the learner's own, from another visit, and is no business of the host's.
    const fields = { explorer, settings: { ...settings }, selection };
    delete fields.settings.code;
    if (JSON.stringify(fields) !== lastSelection) post(host, "select", fields);
    lastSelection = JSON.stringify(fields);
  });
  listen("answer", (answer) => post(host, "answer", answer));
}

/**
 * @param {import("../explorer/explorer.js").Explorer} explorer
 * @param {import("../course/router.js").Router} router
 */
export async function runEmbedded(explorer, router) {
  let waiting = query.get("start") === "wait";
  const start = () => {
    if (waiting) explorer.python.start();
    waiting = false;
  };

  reportEvents(explorer);
  const opening = router.start();
  if (!waiting) explorer.python.start();
  await opening;
  document.documentElement.classList.add("opened");
  keepHeightFitted(explorer);

  addEventListener("message", (event) => {
    const [type, fields] = accept(event, host);
    if (type === "start") start();
    if (type === "open") router.follow(fields.link);
    if (type === "theme") {
      document.documentElement.dataset.theme = fields.theme;
      explorer.measure();
    }
  });
  if (!waiting) return;
  // The Share dialog's preview gets its picture from the sharing page, which also measures it.
  listen("still", (frame) => explorer.showStill(frame));
  listen("tallest", (answer) => answer(tallestStep(explorer, router.page)));
  addEventListener("click", start);
  addEventListener("keydown", ({ key }) => key === "Tab" || key === "Shift" || start());
  emit("python", { state: "waiting", message: "Python starts when you use this", share: 0 });
}
