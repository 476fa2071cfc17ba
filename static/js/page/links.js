// Reads and writes a PageLink: the app's state as stored in a URL's hash. See docs/embedding.md.

const VERSION = 1;
/** Enough for the longest snippet, at nine characters for each one. Firefox allows little more. */
const MAX_LENGTH = 1_000_000;

/**
 * @typedef {object} PageLink
 * @property {string} [step]
 * @property {string} [explorer]
 * @property {string} [exercise]
 * @property {string} [seed]
 * @property {Settings} settings
 * @property {string} [damage] Why the link cannot be used, if it cannot.
 */

/**
 * A link's checksum, which shows if it was cut or changed. It covers the decoded text, so it
 * survives re-encoding.
 * @param {[string, string][]} pairs
 */
const checksum = (pairs) => hashOf(pairs.flat().join("\0"));

/** @param {string} text */
export function hashOf(text) {
  let hash = 0;
  for (const byte of new TextEncoder().encode(text)) {
    hash = (hash * 257 + byte) % 1_679_609;
  }
  return hash.toString(36);
}

/** @param {PageLink} link */
export function writeLink({ settings, ...place }) {
  const pairs = Object.entries({ ...place, ...settings }).filter(
    ([, value]) => value !== undefined,
  );
  const fields = new URLSearchParams([["v", `${VERSION}`], ["sum", checksum(pairs)], ...pairs]);
  // Markdown reads * as emphasis, and some hosts turn + into a space and back.
  return `#${fields}`.replaceAll("*", "%2A").replaceAll("+", "%20");
}

/**
 * @param {string} hash
 * @returns {PageLink}
 */
export function readLink(hash) {
  // Jupyter's IFrame appends its query after the fragment. Our own question marks are escaped.
  const text = hash.replace(/^#/, "").split("?")[0];
  const damaged = (/** @type {string} */ damage) => ({ settings: {}, damage });
  if (text.length > MAX_LENGTH) return damaged("is too long");
  const fields = new URLSearchParams(text);
  if (!text.includes("=")) return { step: [...fields.keys()][0], settings: {} };

  const { v, sum, step, explorer, exercise, seed, ...settings } = Object.fromEntries(fields);
  if (Number(v) > VERSION) return damaged("was made by a newer version of Tensor Explorer");
  const pairs = [...fields].filter(([name]) => name !== "v" && name !== "sum");
  const intact = v === `${VERSION}` && (sum === undefined || sum === checksum(pairs));
  return intact ? { step, explorer, exercise, seed, settings } : damaged("is damaged or cut short");
}
