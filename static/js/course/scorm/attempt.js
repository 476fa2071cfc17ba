// Tells whether the work in this browser belongs to the attempt that the learning platform (LMS)
// launched.

// SCORM 1.2 does not number attempts, so we put a random tag into a field of each attempt.
const TAG_FIELD = "cmi.comments";
const TAG = /Attempt tag [0-9a-f]{8}\./;

function newTag() {
  const [number] = crypto.getRandomValues(new Uint32Array(1));
  return `Attempt tag ${number.toString(16).padStart(8, "0")}.`;
}

/** @param {string} owner The package's path and the student's id. */
const keyOf = (owner) => `tensor-explorer-attempt:${owner}`;

/** @param {ScormApi} api */
export const reportedTag = (api) => `${api.LMSGetValue(TAG_FIELD)}`.match(TAG)?.[0];

/** @param {string} owner */
export function storedTag(owner) {
  try {
    return localStorage.getItem(keyOf(owner))?.match(TAG)?.[0];
  } catch {
    return undefined; // Storage is blocked, so it holds no work either.
  }
}

/**
 * @param {string} owner
 * @param {string | null} tag Null removes it.
 */
export function storeTag(owner, tag) {
  try {
    if (tag) localStorage.setItem(keyOf(owner), tag);
    else localStorage.removeItem(keyOf(owner));
  } catch {
    // Storage is blocked or full, so no further work is kept in it.
  }
}

/**
 * Tag the attempt, in the LMS and in this browser.
 * @param {ScormApi} api
 * @param {string} owner
 * @returns {"new" | "same" | "other"} "other" is an attempt that was begun on another computer.
 */
export function joinAttempt(api, owner) {
  // Any one of them will do, since the commit that carried the others may have been lost.
  const isResumed =
    api.LMSGetValue("cmi.core.entry") === "resume" ||
    api.LMSGetValue("cmi.suspend_data") ||
    api.LMSGetValue("cmi.core.lesson_location");
  const here = isResumed ? storedTag(owner) : undefined;
  const there = reportedTag(api);
  const tag = there ?? here ?? newTag();
  // The field is optional. Without it, every resumed attempt counts as the same one.
  if (!there) api.LMSSetValue(TAG_FIELD, tag);
  storeTag(owner, tag);
  if (!isResumed) return "new";
  return here && here !== tag ? "other" : "same";
}
