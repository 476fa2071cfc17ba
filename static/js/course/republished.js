// Keeps saved work with what it was written against, when a course is changed and published again.
import { make } from "../page/dom.js";
import { hashOf } from "../page/links.js";
import { courseHistory } from "../page/site.js";
import { fingerprintIn, keysToRemember, successors } from "./fingerprints.js";
import { keepTyped, progress, record, typedText } from "./progress.js";

/**
 * The present key for each former one.
 * @param {string[]} known The keys of the exercises that an earlier edition is known to have had.
 * @returns {Record<string, string>}
 */
export function presentKeys(known) {
  const before = Object.fromEntries(known.map((key) => [key, fingerprintIn(key) ?? ""]));
  return { ...courseHistory.renamed, ...successors(before, courseHistory.fingerprints) };
}

/**
 * Move what is stored under an exercise's former key to its present one. For the next edition to
 * do the same, `seeds` lists the exercises of this one that have no id.
 */
export function followRenames() {
  const { fingerprints } = courseHistory;
  const { solved, seeds, typed } = progress();
  const renamed = presentKeys(Object.keys(seeds));
  /** @param {string} key An exercise's, perhaps followed by a seed or by a starter's hash. */
  const present = (key) => key.replace(/^[^/]+\/[^/@]+/, (old) => renamed[old] ?? old);
  const moved = (/** @type {object} */ table) => Object.keys(table).filter((k) => present(k) !== k);
  const unlisted = keysToRemember(Object.keys(fingerprints), fingerprints).filter(
    (key) => !(key in seeds),
  );
  // The mark of a removed exercise waits for its return, and passes to none that is added later.
  const removed = Object.keys(seeds).filter((key) => fingerprintIn(key) && !(key in fingerprints));
  // Marks first, since every change is reported to a gradebook.
  if (moved({ ...solved, ...seeds }).length || unlisted.length || removed.length) {
    record((all) => {
      for (const table of [all.solved, all.seeds]) {
        for (const key of moved(table)) {
          table[present(key)] ??= table[key];
          delete table[key];
        }
      }
      for (const key of removed) delete all.seeds[key];
      for (const key of unlisted) all.seeds[key] ??= 0;
    });
  }
  for (const key of moved(typed)) move(key, present(key));
}

/**
 * Text that is there already is not replaced, and then both stay.
 * @param {string} from
 * @param {string} to
 */
function move(from, to) {
  const text = typedText(from);
  if (text === undefined || typedText(to) !== undefined) return;
  keepTyped(to, text);
  keepTyped(from, null);
}

/**
 * Where the learner's version of some code is kept. Other code in that place has another key.
 * @param {string} place
 * @param {string} original
 */
export const keyFor = (place, original) => `${place}@${hashOf(original.trim())}`;

/**
 * Give a field the work that belongs to it, and offer what was written against other code.
 * @param {import("./code.js").CodeField} field
 * @param {string} original
 * @param {string} key From `keyFor`.
 * @param {object} [elsewhere]
 * @param {string} [elsewhere.unmarked] The key from before keys named their code.
 * @param {string} [elsewhere.within] The start of the keys that the same code may have moved from.
 * @param {string[]} [elsewhere.taken] The keys of other fields.
 */
export function loadSaved(field, original, key, elsewhere = {}) {
  const [place, hash] = key.split("@");
  const { unmarked = place, within = `${place}@`, taken = [] } = elsewhere;
  const strays = () =>
    Object.keys(progress().typed).filter(
      (other) => other.startsWith(within) && other !== key && !taken.includes(other),
    );
  for (const other of [...strays().filter((each) => each.endsWith(`@${hash}`)), unmarked])
    move(other, key);
  field.load(original, key);

  field.element.parentElement?.querySelector(".earlier")?.remove();
  const draft = strays().findLast((other) => other.startsWith(`${place}@`));
  if (!draft) return;
  const button = make("button", { type: "button", className: "quiet" }, "Swap in my earlier draft");
  const offer = make("p", { className: "earlier" }, "The lesson’s code has changed. ", button);
  button.addEventListener("click", () => {
    const earlier = typedText(draft) ?? "";
    keepTyped(draft, field.isEdited ? field.text : null);
    if (!field.isEdited) offer.remove();
    field.key = key;
    field.setText(earlier);
  });
  field.element.after(offer);
}
