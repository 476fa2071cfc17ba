// Reports each change of the learner's score, status and step to the learning platform (LMS).
import { listen, notify, clearNotices } from "../../page/dom.js";
import { progress } from "../saving/progress.js";
import { writeState } from "./suspend-data.js";

const MAX_LOCATION = 255;
const NOT_INITIALIZED = "301";
const [DATA, LOCATION, STATUS, SCORE] = [
  "cmi.suspend_data",
  "cmi.core.lesson_location",
  "cmi.core.lesson_status",
  "cmi.core.score.raw",
];

export const NO_SESSION =
  "The course platform has no open session for this page, so your score is not being reported. " +
  "Launch the course again from the platform to go on with your saved progress.";

/** @param {number} milliseconds */
function timespan(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  return parts.map((part) => `${part}`.padStart(2, "0")).join(":");
}

/**
 * @param {ScormApi} api
 * @param {Record<string, string>} values
 * @returns {boolean} Whether the LMS says that it has them.
 */
function commit(api, values) {
  const answers = Object.entries(values).map((pair) => api.LMSSetValue(...pair));
  return [...answers, api.LMSCommit("")].every((answer) => `${answer}` === "true");
}

/**
 * @param {ScormApi} api
 * @param {import("./suspend-data.js").Codes} codes Each exercise's short code, by its key.
 * @returns {() => void} Makes the session's last report.
 */
export function startReporting(api, codes) {
  const keys = Object.keys(codes);
  let accepted = Object.fromEntries(
    [DATA, LOCATION, STATUS, SCORE].map((name) => [name, `${api.LMSGetValue(name) ?? ""}`]),
  );
  let { [STATUS]: status, [LOCATION]: place } = accepted;
  let [lastTried, wasRefused, atEnd] = ["", false, false];

  /** @returns {Record<string, string>} */
  const currentValues = () => {
    const { solved } = progress();
    const done = keys.filter((key) => key in solved).length;
    // "passed" and "failed" are the LMS's own verdicts, from a mastery score that it was given.
    if (!["completed", "passed", "failed"].includes(status))
      status = (keys.length ? done === keys.length : atEnd) ? "completed" : "incomplete";
    return {
      [DATA]: writeState(codes),
      [LOCATION]: place,
      [STATUS]: status === "failed" && done === keys.length ? "completed" : status,
      "cmi.core.exit": "suspend",
      ...(done && {
        "cmi.core.score.min": "0",
        "cmi.core.score.max": "100",
        [SCORE]: `${Math.floor((100 * done) / keys.length)}`,
      }),
    };
  };

  const send = () => {
    const values = currentValues();
    lastTried = JSON.stringify(values);
    // Moodle sends only changes, and counts a failed request as sent. Going back to what it last
    // accepted makes the refused values changes again.
    if (wasRefused)
      commit(
        api,
        Object.fromEntries(Object.keys(values).map((name) => [name, accepted[name] ?? ""])),
      );
    wasRefused = !commit(api, values);
    if (!wasRefused) {
      accepted = values;
      clearNotices("platform");
    } else if (`${api.LMSGetLastError()}` === NOT_INITIALIZED) notify("platform", NO_SESSION);
    else notify("platform", "The course platform did not save your progress.", send);
  };
  const sendChanges = () => JSON.stringify(currentValues()) !== lastTried && send();

  listen("progress", sendChanges);
  listen("step", ({ lesson, step }) => {
    const page = encodeURIComponent(lesson);
    const fitting = [`${page}#${encodeURIComponent(step)}`, page];
    place = fitting.find((text) => text.length <= MAX_LOCATION) ?? "";
    atEnd = Boolean(document.querySelector(".at-end .onward[href$='playground.html']"));
    sendChanges();
  });
  return () => {
    if (wasRefused) send();
    else sendChanges();
    api.LMSSetValue("cmi.core.session_time", timespan(performance.now()));
  };
}
