// embed.html's side of the conversation with the page that frames it.
import { emit, listen } from "./dom.js";
import { accept, post } from "./messages.js";
import { query } from "./site.js";

const host = parent === window ? null : parent;

/** Ask for a frame as high as the content, in the words of each kind of host. */
function keepHeightFitted() {
  let asked = 0;
  // The body's height never depends on the frame's, so it can shrink, and answers cause no loop.
  const measure = () => Math.ceil(document.body.getBoundingClientRect().height);
  const ask = () => {
    const height = (asked = measure());
    if (!height) return; // The frame is hidden, as in a closed tab of the host page.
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
  new ResizeObserver(() => measure() !== asked && ask()).observe(document.body);
}

/** @param {import("./explorer.js").Explorer} explorer */
function reportEvents({ stage }) {
  let [lastState, lastSelection] = ["", ""];
  listen("python", ({ state }) => {
    if (state !== lastState) post(host, "python", { state });
    lastState = state;
  });
  listen("frame", (/** @type {Frame} */ { explorer, settings, selection }) => {
    if (!stage.live) return; // A still picture may be of another state than the one asked for.
    // Code may be the learner's own, from another visit, and is no business of the host's.
    const fields = { explorer, settings: { ...settings }, selection };
    delete fields.settings.code;
    if (JSON.stringify(fields) !== lastSelection) post(host, "select", fields);
    lastSelection = JSON.stringify(fields);
  });
  listen("answer", (answer) => post(host, "answer", answer));
}

/**
 * @param {import("./explorer.js").Explorer} explorer
 * @param {import("./router.js").Router} router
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
  keepHeightFitted();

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
  // The Share dialog's preview borrows its picture from the page's own Python.
  listen("still", (frame) => explorer.showStill(frame));
  addEventListener("click", start);
  addEventListener("keydown", ({ key }) => key === "Tab" || key === "Shift" || start());
  emit("python", { state: "waiting", message: "Python starts when you use this", share: 0 });
}
