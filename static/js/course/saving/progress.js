// Saves what the learner has solved and typed in the browser. docs/using.md gives the format.
import { emit } from "../../page/dom.js";
import { root, scormCodes } from "../../page/site.js";
import { Store } from "./store.js";

export const KEY_PREFIX = "tensor-explorer:";

/**
 * Keys are "lesson/exercise" in `solved` and `seeds`; `typed` also has code blocks and "playground".
 * @typedef {object} Progress
 * @property {Record<string, true>} solved
 * @property {Record<string, number>} seeds
 * @property {Record<string, string>} typed
 */

/** @typedef {Pick<Progress, "solved" | "seeds">} ReportedProgress What an LMS keeps too. */

/** @param {string | null} key */
export const progressStore = (key) =>
  new Store("localStorage", key, {
    solved: (value) => value === true,
    seeds: (value) => Number.isSafeInteger(value) && value >= 0,
    typed: (text) => typeof text === "string",
  });

/** @param {string | null} key */
const tabStore = (key) =>
  new Store("sessionStorage", key, { typed: (text) => text === null || typeof text === "string" });

// Several courses may share one origin. A SCORM package has to learn whose work it is first.
const siteKey = scormCodes ? null : KEY_PREFIX + root.pathname;
/** What all tabs share. Change it through `updateProgress`. */
export let sharedStore = progressStore(siteKey);
/** What was typed in this tab, which lasts over a reload. Null stands for removed text. */
let tab = tabStore(siteKey);
/** @type {Map<string, string | null | undefined>} The text that this page last had for each name. */
const seen = new Map();

export const progress = () => /** @type {Progress} */ (sharedStore.read());

/**
 * Change the saved progress, and tell the page.
 * @param {(progress: Progress) => void} [change] Without one, it retries an earlier save.
 */
export function updateProgress(change) {
  sharedStore.save(change);
  emit("progress");
}

/**
 * The saved text of a field: this tab's, or else the last that was typed in any tab.
 * @param {string} name
 * @returns {string | undefined}
 */
export function typedText(name) {
  const own = tab.read().typed;
  const text = name in own ? (own[name] ?? undefined) : progress().typed[name];
  seen.set(name, text);
  return text;
}

/**
 * Save the text of a field. If that overwrites another tab's text, it emits "displaced".
 * @param {string} name
 * @param {string | null} text Null removes it.
 * @param {boolean} [isForTab] Whether other tabs are to know nothing of it.
 */
export function saveTyped(name, text, isForTab = false) {
  tab.save(({ typed }) => (typed[name] = text));
  // Or a reload would bring back an older text, in place of the one that all tabs share.
  if (tab.problem) tab.remove();
  if (isForTab) return;
  const other = progress().typed[name];
  if (other && other !== text && other !== seen.get(name)) emit("displaced", [name, other]);
  seen.set(name, text);
  updateProgress(({ typed }) => (text === null ? delete typed[name] : (typed[name] = text)));
}

/**
 * Switch to the progress under another storage key, such as one student's.
 * @param {string} key
 */
export function useStorageKey(key) {
  [sharedStore, tab] = [progressStore(key), tabStore(key)];
}

/** Keep further changes in memory only, and leave what is stored as it is. */
export function stopStoring() {
  for (const store of [sharedStore, tab]) {
    store.read();
    store.key = null;
  }
}

/** @param {Progress["typed"]} [typed] Text that is to stay. */
export function clearProgress(typed = {}) {
  tab.save((all) => (all.typed = {}));
  updateProgress((all) => Object.assign(all, { solved: {}, seeds: {}, typed }));
}
