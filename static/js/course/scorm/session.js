// Opens and closes the session with a SCORM 1.2 learning platform (LMS), and resumes from it.
import { joinAttempt } from "./attempt.js";
import { findAll, notify } from "../../page/dom.js";
import { startOver } from "../saving/drafts.js";
import { updateProgress, stopStoring } from "../saving/progress.js";
import { NO_SESSION, startReporting } from "./reporting.js";
import { migrateSavedKeys } from "../saving/republished.js";
import { useStudentStorage } from "./replaced-package.js";
import { courseHistory, embedded, query, root } from "../../page/site.js";
import { readState } from "./suspend-data.js";

const NO_PLATFORM =
  "No course platform answers, so your score is not being reported. " +
  "Launch the course again from the platform to go on with your saved progress.";
const NEWER = "A newer version of this course saved your progress. It is left unchanged.";
/** The launch modes that earn no credit, and what the learner is told of each. */
const UNRECORDED_MODES = new Map([
  [
    "review",
    "The course platform opened this attempt for review, so nothing is recorded. " +
      "For further work to count, start a new attempt there.",
  ],
  ["browse", "The course platform opened this course as a preview, so nothing is recorded."],
]);

/**
 * @param {Window | null} start
 * @returns {ScormApi | null}
 */
function findApi(start) {
  for (let each = start; each; each = each.parent === each ? null : each.parent) {
    try {
      if (Object(each).API?.LMSInitialize) return Object(each).API;
    } catch {
      // That window belongs to another origin. One further up may not.
    }
  }
  return null;
}

/**
 * Add what the LMS has to what this browser has, since an LMS can lose a commit that it accepted.
 * @param {import("../saving/progress.js").ReportedProgress} reported
 */
function merge(reported) {
  updateProgress(({ solved, seeds }) => {
    Object.assign(solved, reported.solved);
    // Seeds only count up, so the higher one is the later question.
    for (const [key, seed] of Object.entries(reported.seeds))
      seeds[key] = Math.max(seed, seeds[key] ?? 0);
  });
}

/** @param {import("../saving/progress.js").ReportedProgress} reported */
const adopt = (reported) => updateProgress((all) => Object.assign(all, reported));

/**
 * @param {ScormApi} api
 * @param {() => void} [reportLast]
 */
function finishOnLeaving(api, reportLast) {
  const finish = () => {
    reportLast?.();
    api.LMSFinish("");
    stopStoring();
  };
  addEventListener("pagehide", finish, { once: true });
}

/** Reload a page that Back restores. It has lost its session, and another student may see it. */
function startAfreshWhenRestored() {
  addEventListener("pagehide", ({ persisted }) => {
    if (persisted) document.documentElement.style.display = "none";
  });
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}

/**
 * @param {import("./suspend-data.js").Codes} codes
 * @returns {string | undefined} The address at which the learner stopped.
 */
export function connectToLms(codes) {
  // A lesson's link to an explorer alone opens beside the course, and has nothing to report.
  if (embedded && !query.has("lesson")) return undefined;
  startAfreshWhenRestored();
  const api = findApi(window) ?? findApi(top?.opener ?? null);
  if (!api) return void notify("platform", NO_PLATFORM);
  // A reload finishes the session, and not every LMS lets it begin again.
  if (`${api.LMSInitialize("")}` !== "true") return void notify("platform", NO_SESSION);

  const read = (/** @type {string} */ name) => `${api.LMSGetValue(name) ?? ""}`;
  const student = read("cmi.core.student_id");
  const { state, isNewer } = readState(read("cmi.suspend_data"), {
    ...courseHistory.formerCodes,
    ...codes,
  });
  const [lesson, step = ""] = read("cmi.core.lesson_location").split("#");
  const whyUnrecorded = isNewer ? NEWER : UNRECORDED_MODES.get(read("cmi.core.lesson_mode"));

  const owner = student && useStudentStorage(api, student);
  // What is done then must not be stored, or a later launch would merge it into an attempt.
  if (whyUnrecorded) stopStoring();
  migrateSavedKeys(); // Before the LMS's state, which has this edition's keys, is mixed in.
  if (whyUnrecorded) {
    adopt(state);
    notify("platform", whyUnrecorded);
    finishOnLeaving(api);
  } else {
    const attempt = owner ? joinAttempt(api, owner) : "other";
    if (attempt === "new") startOver();
    else if (attempt === "same") merge(state);
    else adopt(state);
    finishOnLeaving(api, startReporting(api, codes));
  }

  const page = new URL(`lesson/${lesson}.html`, root).href;
  const exists = findAll(".menu li a").some((link) => Object(link).href === page);
  return exists ? `${page}#${step}` : undefined;
}
