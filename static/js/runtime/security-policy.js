// Detects that a host's Content-Security-Policy has kept Python from starting, and says so.
import { sleep } from "../page/dom.js";

export const NO_WORKER = "The browser would not start the Web Worker that it runs in.";
/** A browser reports a violation a moment after the failure that it causes. */
const REPORT_MS = 100;

let violated = false;
addEventListener("securitypolicyviolation", ({ disposition, effectiveDirective }) => {
  violated ||=
    disposition === "enforce" && /^(script|worker|child|connect)-src/.test(effectiveDirective);
});

/**
 * Whether an error's text blames the policy. A worker's violations are not reported to the page.
 * @param {string} cause
 */
export const blamesPolicy = (cause) => /Content.Security.Policy|\bCSP\b|unsafe-eval/i.test(cause);

export const BLOCKED =
  "The Content-Security-Policy of this site’s server blocks it. The policy must allow " +
  "'unsafe-inline', 'unsafe-eval' and data: for scripts and workers.";

/**
 * The message for a failed start: its cause, or else the policy if that is behind it.
 * @param {string} cause
 */
export async function explainFailure(cause) {
  await sleep(REPORT_MS);
  return violated || blamesPolicy(cause) ? BLOCKED : cause;
}
