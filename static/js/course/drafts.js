// The list of all code that the learner has written. An edit changes only a draft that its own tab
// began, and only the learner deletes one, so no tab and no later code replaces it.
import { listen } from "../page/dom.js";
import { clearProgress, keepTyped, progress, record, typedText } from "./progress.js";

export const PLAYGROUND = "playground";
/** The kind, and then, where a key has them, an id, the time of the last change and the place. */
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

/** @returns {Draft[]} The last changed first. */
export function drafts() {
  const all = Object.entries(progress().typed).flatMap(([key, text]) => {
    const [, kind, id = "", time = 0, place = PLAYGROUND] = key.match(DRAFT) ?? [];
    return kind ? [{ key, text, isOwn: kind === "own", id, time: Number(time), place }] : [];
  });
  return all.reverse().sort((one, other) => other.time - one.time);
}

/** @param {string} name A key of `typed`, perhaps with a question's seed or its code's hash. */
export const placeOf = (name) => name.replace(/(?<=\/.+)\/\d+(@.*)?$|@.*$/, "");

/** @param {string} name A key of `typed`. Whether it holds a lesson's answer or code. */
export const isOfLesson = (name) => !/^playground(\/|$)/.test(name);

const newId = () => Math.random().toString(36).slice(2, 10);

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
    if (ids) keepTyped(BEGUN, null, true);
  };
  resume();
  addEventListener("pageshow", resume);
  addEventListener("pagehide", () => begun.size && keepTyped(BEGUN, [...begun].join(" "), true));
}

/**
 * Add a text to the list, unless it is there.
 * @param {string} text
 * @param {string} place
 */
export function keepDraft(text, place) {
  if (!text.trim() || drafts().some((draft) => draft.text === text)) return;
  const id = newId();
  begun.add(id);
  record(({ typed }) => (typed[keyOf({ isOwn: place === PLAYGROUND, id, place })] = text));
}

// What the playground last held is in the list already, or is an example.
listen("displaced", ([name, text]) => isOfLesson(name) && keepDraft(text, placeOf(name)));

/**
 * Whether an edit puts other code in a text's place. Pasting it again with one word changed does not.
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
  const twin = all.find(({ text }) => text === after);
  // The twin gets an id that no tab began, since another editor may count on it too.
  const id = twin || !revised ? newId() : revised.id;
  if (!twin) begun.add(id);
  const isOwn = place === PLAYGROUND && (isFresh || Boolean(source?.isOwn));
  record(({ typed }) => {
    for (const old of [revised, twin]) if (old) delete typed[old.key];
    if (twin) typed[keyOf({ ...twin, id })] = after;
    else if (after.trim() && !isGiven) typed[keyOf({ isOwn, id, place })] = after;
  });
}

/**
 * Delete a draft, also from the editor that would open with it.
 * @param {Draft} draft
 * @returns {() => void} Undoes that.
 */
export function deleteDraft({ key, text, place }) {
  const names = [PLAYGROUND, ...Object.keys(progress().typed).filter(isOfLesson)].filter(
    (name) => placeOf(name) === place,
  );
  const shown = names.filter((name) => typedText(name) === text);
  const stored = [key, ...names].filter((name) => progress().typed[name] === text);
  for (const name of shown) keepTyped(name, null, true);
  record(({ typed }) => stored.forEach((name) => delete typed[name]));
  return () => {
    for (const name of shown) keepTyped(name, text, true);
    record(({ typed }) => stored.forEach((name) => (typed[name] ??= text)));
  };
}

/**
 * Entries of `typed` that keep texts as drafts, when their places are needed for others.
 * @param {[string, string][]} texts Each after its key.
 * @param {Record<string, string>} typed A text that a draft in this has needs no other.
 */
export function asDrafts(texts, typed) {
  const known = new Set(Object.keys(typed).flatMap((key) => (DRAFT.test(key) ? typed[key] : [])));
  /** @type {Record<string, string>} */
  const entries = {};
  for (const [name, text] of texts) {
    const isOwn = name === PLAYGROUND || name.startsWith("playground/own");
    if (!(isOwn || DRAFT.test(name) || isOfLesson(name)) || !text.trim() || known.has(text))
      continue;
    known.add(text);
    entries[keyOf({ isOwn, id: newId(), place: isOfLesson(name) ? placeOf(name) : PLAYGROUND })] =
      text;
  }
  return entries;
}

/** Begin with no marks and with every field empty. All that was typed stays, as drafts. */
export function startOver() {
  const { typed } = progress();
  const kept = Object.fromEntries(drafts().map(({ key, text }) => [key, text]));
  clearProgress({ ...kept, ...asDrafts(Object.entries(typed), kept) });
}

/**
 * A line by which to know a draft again.
 * @param {string} text
 */
export function labelOf(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  const telling = lines.find((line) => !/^\s*(import|from)\s/.test(line)) ?? lines[0] ?? "";
  const start = telling.trim().replace(/^(.{40}).+/u, "$1…");
  return lines.length > 1 ? `${start} (${lines.length} lines)` : start;
}
