// What a host's Content-Security-Policy keeps from running, in words. early.js checks the browser.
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
 * A worker's violations are not reported to the page, so there the error's words must tell.
 * @param {string} cause
 */
export const blamesPolicy = (cause) => /Content.Security.Policy|\bCSP\b|unsafe-eval/i.test(cause);

export const BLOCKED =
  "The Content-Security-Policy of this site’s server blocks it. The policy must allow " +
  "'unsafe-inline', 'unsafe-eval' and data: for scripts and workers.";

/**
 * The cause to show for a start that has failed.
 * @param {string} cause
 */
export async function explained(cause) {
  await sleep(REPORT_MS);
  return violated || blamesPolicy(cause) ? BLOCKED : cause;
}
