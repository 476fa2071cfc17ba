// Finds a student's saved work after a SCORM package is replaced and served from another path.
import { root } from "../../page/site.js";
import { reportedTag, storeTag, storedTag } from "./attempt.js";
import { asDrafts } from "../saving/drafts.js";
import {
  KEY_PREFIX,
  progressStore,
  updateProgress,
  sharedStore,
  useStorageKey,
} from "../saving/progress.js";
import { storedKeys } from "../saving/store.js";

/** Moodle's path names the activity, and then a number that each upload raises. */
const REVISION = /(?<=\/mod_scorm\/(?:content|imsmanifest)\/)\d+\//;

/** @param {string} path */
const revisionOf = (path) => parseInt(path.match(REVISION)?.[0] ?? "0");

/**
 * The other paths under which this activity has stored a student's work, the newest first.
 * @param {string} path
 * @param {string} student
 * @param {string | undefined} tag The attempt's tag. Outside Moodle, only it links the paths.
 */
function earlierPaths(path, student, tag) {
  const isSameActivity = (/** @type {string} */ other) =>
    REVISION.test(root.pathname)
      ? other.replace(REVISION, "") === path
      : tag && storedTag(`${other}:${student}`) === tag;
  return storedKeys("localStorage")
    .filter((key) => key.startsWith(KEY_PREFIX) && key.endsWith(`/:${student}`))
    .map((key) => key.slice(KEY_PREFIX.length, -`:${student}`.length))
    .filter((other) => other !== path && isSameActivity(other))
    .sort((one, other) => revisionOf(other) - revisionOf(one));
}

/**
 * Merge the work saved for an older path into the current. A conflicting text becomes a draft.
 * @param {string} from The path and the student's id.
 * @param {string} to
 */
function mergeOlderWork(from, to) {
  const store = progressStore(KEY_PREFIX + from);
  const older = /** @type {import("../saving/progress.js").Progress} */ (store.read());
  const [olderTag, tag] = [storedTag(from), storedTag(to)];
  storeTag(to, tag ?? olderTag ?? null);
  if (!store.remove()) return; // First, since there may be no room for both.
  updateProgress((all) => {
    const displaced = Object.entries(older.typed).filter(
      ([name, text]) => (all.typed[name] ?? text) !== text,
    );
    // The newer stay first, and so win where two keys turn out to name one exercise.
    for (const [name, text] of Object.entries(older.typed)) all.typed[name] ??= text;
    Object.assign(all.typed, asDrafts(displaced, all.typed));
    if (olderTag && tag && olderTag !== tag) return; // Its marks are another attempt's.
    Object.assign(all.solved, older.solved);
    all.seeds = { ...older.seeds, ...all.seeds };
  });
  if (sharedStore.problem) return store.save();
  for (const [key, text] of store.unreadable())
    if (sharedStore.setAside(text)) store.deleteUnreadable(key);
  storeTag(from, null);
}

/**
 * Switch to the storage of this student in this activity, and merge in work from older paths.
 * @param {ScormApi} api
 * @param {string} student
 * @returns {string} Whose work it is: the activity's lasting path, and the student's id.
 */
export function useStudentStorage(api, student) {
  const path = root.pathname.replace(REVISION, "");
  const owner = `${path}:${student}`;
  useStorageKey(KEY_PREFIX + owner);
  for (const other of earlierPaths(path, student, reportedTag(api)))
    mergeOlderWork(`${other}:${student}`, owner);
  return owner;
}
