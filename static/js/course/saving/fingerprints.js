// Finds each exercise again after its course is edited and republished, by its fingerprint: the
// hashes of its question, its answer and the rest. course/identity.py makes those.

export const FINGERPRINT_LENGTH = 14;
const NAMED = new RegExp(`/q-([a-z2-7]{${FINGERPRINT_LENGTH}})$`);

/** @typedef {Record<string, string>} Edition Each exercise's fingerprint, by its key. */

/** @param {string} print */
const partsOf = (print) => ({
  question: print.slice(0, 5),
  answer: print.slice(5, 10),
  rest: print.slice(10),
});

/** @type {(keyof ReturnType<typeof partsOf>)[][]} Parts that an edit may keep, best match first. */
const EVIDENCE = [
  ["question", "answer"],
  ["question", "rest"],
  ["question"],
  ["answer", "rest"],
  ["answer"],
];

/**
 * The fingerprint in the key of an exercise without an id.
 * @param {string} key
 */
export const fingerprintIn = (key) => key.match(NAMED)?.[1];

/**
 * Map the old key of each edited exercise to its new one. Unchanged exercises are left out, and
 * where two match equally well, neither is chosen.
 * @param {Edition} before
 * @param {Edition} now
 */
export function matchEditedExercises(before, now) {
  const gone = new Map(Object.entries(before).filter(([key]) => !(key in now)));
  const added = new Map(Object.entries(now).filter(([key]) => !(key in before)));
  /** @type {Record<string, string>} */
  const found = {};
  for (const parts of EVIDENCE) {
    for (const [key, print] of gone) {
      const isAlike = (/** @type {[string, string]} */ [, other]) =>
        parts.every((part) => partsOf(other)[part] === partsOf(print)[part]);
      const [olds, news] = [gone, added].map((each) => [...each].filter(isAlike));
      if (olds.length !== 1 || news.length !== 1) continue;
      found[key] = news[0][0];
      gone.delete(key);
      added.delete(found[key]);
    }
  }
  return found;
}

/**
 * The keys that must be saved for a later edition to match some exercises: those of them that have
 * no id, and all that could be mistaken for one of those.
 * @param {string[]} keys
 * @param {Edition} edition
 */
export function keysToRemember(keys, edition) {
  const halvesOf = (/** @type {string} */ print) => Object.values(partsOf(print)).slice(0, 2);
  const halves = new Set(keys.flatMap((key) => fingerprintIn(key) ?? []).flatMap(halvesOf));
  return Object.keys(edition).filter((key) => halvesOf(edition[key]).some((h) => halves.has(h)));
}
