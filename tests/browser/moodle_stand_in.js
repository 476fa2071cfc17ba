// A stand-in for Moodle's SCORM 1.2 player, with the habits that can cost a learner marks:
// - It sends only changed values, and counts them as sent before the request.
// - Offline, a commit still answers "true".
// - An attempt that is completed, passed or failed is launched for review.
// - With "Force completed", any score completes the attempt.
// - Only a mastery score, from the manifest, makes an attempt passed or failed: at LMSFinish.
// - After LMSFinish, every call fails with 301.

const FINAL_STATUSES = ["completed", "passed", "failed"];
const STATUS = "cmi.core.lesson_status";

window.moodle = {
  /** @type {Record<string, Record<string, string>>} What the server has of each student's attempt. */
  attempts: {},
  /** @type {"up" | "failing" | "offline"} */
  network: "up",
  forceCompleted: false,
  /** The manifest's `adlcp:masteryscore`, or "" if it has none. */
  masteryScore: "",
  /** Whether LMSInitialize may follow LMSFinish, which is up to the LMS. */
  reopens: false,

  /**
   * Offer a new `API`, as opening the player does.
   * @param {string} student
   * @param {string} [mode]
   */
  launch(student, mode) {
    const attempt = (this.attempts[student] ??= {});
    const values = {
      [STATUS]: "not attempted",
      ...attempt,
      "cmi.core.student_id": student,
      "cmi.core.entry": attempt["cmi.core.exit"] === "suspend" ? "resume" : "ab-initio",
      "cmi.core.lesson_mode":
        mode ?? (FINAL_STATUSES.includes(attempt[STATUS]) ? "review" : "normal"),
    };
    const sent = { ...values };
    let [phase, error] = ["waiting", "0"];

    const fail = (code, answer = "false") => {
      error = code;
      return answer;
    };
    const whileOpen =
      (call, refusal) =>
      (...parts) => {
        error = "0";
        return phase === "open" ? call(...parts) : fail("301", refusal);
      };
    const send = () => {
      const changes = Object.entries(values).filter(
        ([name, value]) => value !== (sent[name] ?? ""),
      );
      Object.assign(sent, values);
      if (!changes.length || this.network === "offline") return "true";
      if (this.network === "failing") return fail("101");
      Object.assign(attempt, Object.fromEntries(changes));
      if (this.forceCompleted && attempt["cmi.core.score.raw"]) attempt[STATUS] = "completed";
      return "true";
    };

    window.API = {
      LMSInitialize: () => {
        if (phase === "open") return fail("101");
        if (phase === "finished" && !this.reopens) return fail("301");
        [phase, error] = ["open", "0"];
        return "true";
      },
      LMSGetValue: whileOpen((name) => values[name] ?? "", ""),
      LMSSetValue: whileOpen((name, value) => {
        if (name === STATUS && value === "not attempted") return fail("405");
        values[name] = name === "cmi.comments" ? (values[name] ?? "") + value : value;
        return "true";
      }),
      LMSCommit: whileOpen(send),
      LMSFinish: whileOpen(() => {
        phase = "finished";
        const score = values["cmi.core.score.raw"];
        if (this.masteryScore && score && values["cmi.core.lesson_mode"] === "normal")
          values[STATUS] = Number(score) >= Number(this.masteryScore) ? "passed" : "failed";
        return send();
      }),
      LMSGetLastError: () => error,
    };
  },
};
