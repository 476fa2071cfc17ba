// Encodes progress as SCORM's short `suspend_data` string. docs/publishing.md gives the format.
import { courseHistory } from "../../page/site.js";
import {
  FINGERPRINT_LENGTH,
  keysToRemember,
  matchEditedExercises,
} from "../saving/fingerprints.js";
import { progress } from "../saving/progress.js";

const VERSION = 1;
const MAX_SUSPEND_DATA = 4096;
const CODE_LENGTH = 6;
const ENTRY_LENGTH = CODE_LENGTH + FINGERPRINT_LENGTH;

/** @typedef {Record<string, string>} Codes Each exercise's short code, by its key. */

/** @param {Codes} codes */
export function writeState(codes) {
  const { solved, seeds } = progress();
  const keys = Object.keys(codes);
  const head = `${VERSION};${keys.map((key) => (key in solved ? codes[key] : "")).join("")};`;
  const questions = keys.filter((key) => seeds[key]).map((key) => `${codes[key]}${seeds[key]}`);
  // The build makes sure that `head` fits. Dropping a seed only repeats a question.
  while (`${head}${questions}`.length > MAX_SUSPEND_DATA) questions.shift();
  const { fingerprints } = courseHistory;
  const begun = keys.filter((key) => key in solved || seeds[key]);
  const known = keysToRemember(begun, fingerprints).map((key) => codes[key] + fingerprints[key]);
  const room = MAX_SUSPEND_DATA - `${head}${questions};`.length;
  const fitting = known.slice(0, Math.max(0, Math.floor(room / ENTRY_LENGTH))).join("");
  return `${head}${questions}${fitting && `;${fitting}`}`;
}

/**
 * @param {string} text
 * @param {number} length
 */
const piecesOf = (text, length) => text.match(new RegExp(`.{${length}}`, "g")) ?? [];

/**
 * List each exercise that was edited since the state was written, with the code that it had then.
 * @param {string} known
 * @param {Codes} codes
 */
function formerCodes(known, codes) {
  const keyOf = new Map(Object.entries(codes).map(([key, code]) => [code, key]));
  const before = piecesOf(known, ENTRY_LENGTH).map((entry) => {
    const code = entry.slice(0, CODE_LENGTH);
    return [keyOf.get(code) ?? code, entry.slice(CODE_LENGTH)];
  });
  const edited = matchEditedExercises(Object.fromEntries(before), courseHistory.fingerprints);
  return Object.entries(edited).map(([code, key]) => [key, code]);
}

/**
 * @param {string} text
 * @param {Codes} codes
 */
export function readState(text, codes) {
  const [version, done = "", questions = "", known = ""] = text.split(";");
  const solvedCodes = new Set(piecesOf(done, CODE_LENGTH));
  const seedsByCode = new Map(
    questions.split(",").map((each) => [each.slice(0, CODE_LENGTH), each.slice(CODE_LENGTH)]),
  );
  /** @type {import("../saving/progress.js").ReportedProgress} */
  const state = { solved: {}, seeds: {} };
  const named = [...Object.entries(codes), ...formerCodes(known, codes)];
  for (const [key, code] of version === `${VERSION}` ? named : []) {
    if (solvedCodes.has(code)) state.solved[key] = true;
    if (/^\d{1,9}$/.test(seedsByCode.get(code) ?? ""))
      state.seeds[key] = Number(seedsByCode.get(code));
  }
  return { state, isNewer: Number(version) > VERSION };
}
