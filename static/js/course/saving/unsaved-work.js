// Tells the learner when work is not being saved or could not be read, and offers it as a file.
import { download, listen, make, notify, on, clearNotices } from "../../page/dom.js";
import { scormCodes } from "../../page/site.js";
import { drafts, isLessonKey } from "./drafts.js";
import { progress, updateProgress, sharedStore } from "./progress.js";

const RETRY_MS = 3000;
/** @type {Record<import("./store.js").Problem, string>} */
const CAUSES = {
  full: ": this browser’s storage is full.",
  blocked: ": this browser blocks storage.",
  newer: ": a newer version of this site has stored its own.",
  off: " in this browser.",
};

/** All the learner's work as one plain text, for download. */
function workAsText() {
  const { solved, typed } = progress();
  const inLessons = Object.entries(typed).filter(
    ([name, text]) => isLessonKey(name) && text.trim(),
  );
  const others = drafts().filter(({ text }) => !inLessons.some(([, same]) => same === text));
  const sections = [
    ...others.map(({ place, text }) => [place, text]),
    ...inLessons,
    ["Solved exercises", Object.keys(solved).join("\n")],
    ...sharedStore.unreadable().map(([, text]) => ["Unreadable data", text]),
  ];
  return sections.flatMap(([title, text]) => (text ? `# %% ${title}\n${text}\n` : [])).join("\n");
}

function hasWorkToLose() {
  const draftKeys = new Set(drafts().map(({ key }) => key));
  const isWork = (/** @type {[string, string]} */ [name, text]) =>
    text.trim() && (isLessonKey(name) || draftKeys.has(name));
  // An LMS keeps the marks, and the page says so when it does not.
  return (
    sharedStore.unsaved("typed").some(isWork) ||
    (!scormCodes && sharedStore.unsaved("solved").length > 0)
  );
}

export function downloadButton() {
  const ariaLabel = "Download my work";
  return make("button", { type: "button", className: "download-work", ariaLabel }, "Download");
}

/** @type {(topic: Topic, message: string) => void} */
const offerDownload = (topic, message) => notify(topic, message, undefined, downloadButton());

export function watchSaving() {
  /** @type {import("./store.js").Problem | null} The last one reported, so it is said only once. */
  let told = null;
  listen("progress", () => {
    const problem = sharedStore.problem && hasWorkToLose() ? sharedStore.problem : null;
    if (problem === told) return;
    if (problem) offerDownload("saving", `Your work is not being saved${CAUSES[problem]}`);
    else clearNotices("saving");
    told = problem;
  });
  listen("unreadable", () => {
    if (!sharedStore.unreadable().length) return;
    offerDownload("unreadable", "Some of your saved work could not be read, and was set aside.");
  });
  on(document, "click", ".download-work", () => download(new Blob([workAsText()]), "my-work.txt"));
  // No event says that there is room again.
  const retry = () => sharedStore.problem === "full" && updateProgress();
  let timer = setInterval(retry, RETRY_MS);
  // Of two tabs that write at once, only one is stored. So wait until the others have stopped.
  addEventListener("storage", () => {
    clearInterval(timer);
    timer = setInterval(retry, RETRY_MS);
  });
  addEventListener("pagehide", retry);
}
