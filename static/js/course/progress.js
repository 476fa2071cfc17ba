// What the learner has done and typed, kept in the browser. docs/using.md gives the format.
import { emit } from "../page/dom.js";
import { root, scormCodes } from "../page/site.js";
import { Store } from "./store.js";

export const KEY_PREFIX = "tensor-explorer:";

/**
 * Keys are "lesson/exercise" in `solved` and `seeds`; `typed` also has code blocks and "playground".
 * @typedef {object} Progress
 * @property {Record<string, true>} solved
 * @property {Record<string, number>} seeds
 * @property {Record<string, string>} typed
 */

/** @typedef {Pick<Progress, "solved" | "seeds">} Standing The part that an LMS keeps too. */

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
/** What all tabs share. Change it through `record`. */
export let shared = progressStore(siteKey);
/** What was typed in this tab, which lasts over a reload. Null stands for removed text. */
let tab = tabStore(siteKey);
/** @type {Map<string, string | null | undefined>} The text that this page last had for each name. */
const seen = new Map();

export const progress = () => /** @type {Progress} */ (shared.read());

/** @param {(progress: Progress) => void} [change] Without one, it tries again to save. */
export function record(change) {
  shared.save(change);
  emit("progress");
}

/**
 * This tab's text, or else the last that was typed in any tab.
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
 * @param {string} name
 * @param {string | null} text Null removes it.
 * @param {boolean} [isForTab] Whether other tabs are to know nothing of it.
 */
export function keepTyped(name, text, isForTab = false) {
  tab.save(({ typed }) => (typed[name] = text));
  // Or a reload would bring back an older text, in place of the one that all tabs share.
  if (tab.problem) tab.remove();
  if (isForTab) return;
  const other = progress().typed[name];
  if (other && other !== text && other !== seen.get(name)) emit("displaced", [name, other]);
  seen.set(name, text);
  record(({ typed }) => (text === null ? delete typed[name] : (typed[name] = text)));
}

/**
 * Go on with the work under another key, such as one student's.
 * @param {string} key
 */
export function storeUnder(key) {
  [shared, tab] = [progressStore(key), tabStore(key)];
}

/** Go on in memory from what is stored now, and leave that as it is. */
export function stopStoring() {
  for (const store of [shared, tab]) {
    store.read();
    store.key = null;
  }
}

/** @param {Progress["typed"]} [typed] Text that is to stay. */
export function clearProgress(typed = {}) {
  tab.save((all) => (all.typed = {}));
  record((all) => Object.assign(all, { solved: {}, seeds: {}, typed }));
}
