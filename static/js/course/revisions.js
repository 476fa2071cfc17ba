// Keeps a student's work when a SCORM package is replaced, and the LMS serves it from another path.
import { root } from "../page/site.js";
import { reportedTag, storeTag, storedTag } from "./attempt.js";
import { asDrafts } from "./drafts.js";
import { KEY_PREFIX, progressStore, record, shared, storeUnder } from "./progress.js";
import { storedKeys } from "./store.js";

/** Moodle's path names the activity, and then a number that each upload raises. */
const REVISION = /(?<=\/mod_scorm\/(?:content|imsmanifest)\/)\d+\//;

/** @param {string} path */
const revisionOf = (path) => parseInt(path.match(REVISION)?.[0] ?? "0");

/**
 * The other paths under which this activity has stored a student's work, the newest first.
 * @param {string} path
 * @param {string} student
 * @param {string | undefined} tag The attempt's, which is all that ties together another LMS's paths.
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
 * Move older work under the present. Where both have a text, the older becomes a draft.
 * @param {string} from The path and the student's id.
 * @param {string} to
 */
function takeUp(from, to) {
  const store = progressStore(KEY_PREFIX + from);
  const older = /** @type {import("./progress.js").Progress} */ (store.read());
  const [olderTag, tag] = [storedTag(from), storedTag(to)];
  storeTag(to, tag ?? olderTag ?? null);
  if (!store.remove()) return; // First, since there may be no room for both.
  record((all) => {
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
  if (shared.problem) return store.save();
  for (const [key, text] of store.unreadable())
    if (shared.setAside(text)) store.deleteUnreadable(key);
  storeTag(from, null);
}

/**
 * Take up this student's work in this activity, which is stored apart from all other work.
 * @param {ScormApi} api
 * @param {string} student
 * @returns {string} Whose work it is: the activity's lasting path, and the student's id.
 */
export function storeFor(api, student) {
  const path = root.pathname.replace(REVISION, "");
  const owner = `${path}:${student}`;
  storeUnder(KEY_PREFIX + owner);
  for (const other of earlierPaths(path, student, reportedTag(api)))
    takeUp(`${other}:${student}`, owner);
  return owner;
}
