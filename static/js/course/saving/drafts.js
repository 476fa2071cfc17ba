// Keeps all code that the learner has written, as a list of drafts. An edit changes only a draft
// that its own tab began, and only the learner deletes one, so nothing is overwritten.
import { listen, randomName } from "../../page/dom.js";
import { clearProgress, saveTyped, progress, updateProgress, typedText } from "./progress.js";

export const PLAYGROUND = "playground";
/** A draft's key: its kind, and then perhaps its id, the time of its last change and its place. */
const DRAFT = /^playground\/(own|edited)\b(?:\/(\w+)(?:\/(\d+)\/(.+))?)?/;
const BEGUN = "playground/begun";

/**
 * @typedef {object} Draft
 * @property {string} key
 * @property {string} text
 * @property {boolean} isOwn False if it began as an example, a link or a lesson's code.
 * @property {string} id
 * @property {number} time In milliseconds, or 0 if it is not known.
 * @property {string} place "playground", or the key of an exercise or of a step's code.
 */

/** @returns {Draft[]} All drafts, the most recently changed first. */
export function drafts() {
  const all = Object.entries(progress().typed).flatMap(([key, text]) => {
    const [, kind, id = "", time = 0, place = PLAYGROUND] = key.match(DRAFT) ?? [];
    return kind ? [{ key, text, isOwn: kind === "own", id, time: Number(time), place }] : [];
  });
  return all.reverse().sort((one, other) => other.time - one.time);
}

/** @param {string} name A key of saved text. Its place is that key without a seed or a hash. */
export const placeOf = (name) => name.replace(/(?<=\/.+)\/\d+(@.*)?$|@.*$/, "");

/** @param {string} name The key of a saved text, from a lesson or from the playground. */
export const isLessonKey = (name) => !/^playground(\/|$)/.test(name);

/** @param {Omit<Draft, "key" | "text" | "time">} draft */
const keyOf = ({ isOwn, id, place }) =>
  `playground/${isOwn ? "own" : "edited"}/${id}/${Date.now()}/${place}`;

/** @type {Set<string>} The ids of the drafts that this tab began. */
const begun = new Set();

/**
 * Let the tab go on with its drafts after a reload. Their ids are stored only between two of its
 * pages, since a duplicated tab gets a copy of whatever is stored while the page is open.
 */
export function resumeDrafts() {
  const resume = () => {
    const ids = typedText(BEGUN);
    for (const id of ids?.split(" ") ?? []) begun.add(id);
    if (ids) saveTyped(BEGUN, null, true);
  };
  resume();
  addEventListener("pageshow", resume);
  addEventListener("pagehide", () => begun.size && saveTyped(BEGUN, [...begun].join(" "), true));
}

/**
 * Add a text to the list, unless it is there.
 * @param {string} text
 * @param {string} place
 */
export function addDraft(text, place) {
  if (!text.trim() || drafts().some((draft) => draft.text === text)) return;
  const id = randomName();
  begun.add(id);
  updateProgress(({ typed }) => (typed[keyOf({ isOwn: place === PLAYGROUND, id, place })] = text));
}

// What the playground last held is in the list already, or is an example.
listen("displaced", ([name, text]) => isLessonKey(name) && addDraft(text, placeOf(name)));

/**
 * Whether an edit replaces a text with other code. Pasting it again with one word changed does not.
 * @param {Edit} edit
 */
function isReplacement({ before, after, removed }) {
  if (removed <= Math.max(before.length / 2, 1)) return false;
  const shorter = Math.min(before.length, after.length);
  let [start, end] = [0, 0];
  while (start < shorter && before[start] === after[start]) start++;
  while (start + end < shorter && before.at(-1 - end) === after.at(-1 - end)) end++;
  return start + end === 0 || /\W/.test(before.slice(start, before.length - end));
}

/**
 * Update the drafts after an edit: change this tab's draft of the text, or begin a new one.
 * @param {Edit} edit
 * @param {string} place
 * @param {boolean} isGiven Whether the edit leads back to code that the site gave.
 */
export function reviseDraft(edit, place, isGiven = false) {
  const { before, after } = edit;
  const all = drafts();
  const isFresh = !before.trim() || isReplacement(edit);
  const source = isFresh ? undefined : all.find(({ text }) => text === before);
  const revised = source?.place === place && begun.has(source.id) ? source : undefined;
  const duplicate = all.find(({ text }) => text === after);
  // A duplicate gets an id that no tab began, since another editor may rely on it too.
  const id = duplicate || !revised ? randomName() : revised.id;
  if (!duplicate) begun.add(id);
  const isOwn = place === PLAYGROUND && (isFresh || Boolean(source?.isOwn));
  updateProgress(({ typed }) => {
    for (const old of [revised, duplicate]) if (old) delete typed[old.key];
    if (duplicate) typed[keyOf({ ...duplicate, id })] = after;
    else if (after.trim() && !isGiven) typed[keyOf({ isOwn, id, place })] = after;
  });
}

/**
 * Delete a draft, also from the editor that would open with it.
 * @param {Draft} draft
 * @returns {() => void} Undoes that.
 */
export function deleteDraft({ key, text, place }) {
  const names = [PLAYGROUND, ...Object.keys(progress().typed).filter(isLessonKey)].filter(
    (name) => placeOf(name) === place,
  );
  const shown = names.filter((name) => typedText(name) === text);
  const stored = [key, ...names].filter((name) => progress().typed[name] === text);
  for (const name of shown) saveTyped(name, null, true);
  updateProgress(({ typed }) => stored.forEach((name) => delete typed[name]));
  return () => {
    for (const name of shown) saveTyped(name, text, true);
    updateProgress(({ typed }) => stored.forEach((name) => (typed[name] ??= text)));
  };
}

/**
 * Turn saved texts into draft entries of `typed`, so that their keys are free for other texts.
 * @param {[key: string, text: string][]} texts
 * @param {Record<string, string>} typed Texts that are already drafts in this are skipped.
 */
export function asDrafts(texts, typed) {
  const known = new Set(Object.keys(typed).flatMap((key) => (DRAFT.test(key) ? typed[key] : [])));
  /** @type {Record<string, string>} */
  const entries = {};
  for (const [name, text] of texts) {
    const isOwn = name === PLAYGROUND || name.startsWith("playground/own");
    if (!(isOwn || DRAFT.test(name) || isLessonKey(name)) || !text.trim() || known.has(text))
      continue;
    known.add(text);
    entries[
      keyOf({ isOwn, id: randomName(), place: isLessonKey(name) ? placeOf(name) : PLAYGROUND })
    ] = text;
  }
  return entries;
}

/** Clear the solved marks and every field. All that was typed is kept as drafts. */
export function startOver() {
  const { typed } = progress();
  const kept = Object.fromEntries(drafts().map(({ key, text }) => [key, text]));
  clearProgress({ ...kept, ...asDrafts(Object.entries(typed), kept) });
}

/**
 * A short label for a draft: its first line that is not an import.
 * @param {string} text
 */
export function labelOf(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  const telling = lines.find((line) => !/^\s*(import|from)\s/.test(line)) ?? lines[0] ?? "";
  const start = telling.trim().replace(/^(.{40}).+/u, "$1…");
  return lines.length > 1 ? `${start} (${lines.length} lines)` : start;
}
