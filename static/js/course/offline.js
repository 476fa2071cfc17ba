// Has the service worker save the site on the device, and says in the Lessons menu once it has.
import { listen, make } from "../page/dom.js";
import { root, scormCodes } from "../page/site.js";

/** @param {import("../explorer/stage.js").Stage} stage */
export function enableOffline(stage) {
  // A frame's host is not saved, an LMS guards its files, and an author's preview is short-lived.
  if (parent !== window || scormCodes || document.querySelector("script[data-built]")) return;
  const waiting = new AbortController();
  // The Panel view is the last download, so from then on the page itself needs no network.
  listen("frame", () => stage.isLive && register(waiting), waiting.signal);
  addEventListener("toggle", showIfSaved, true);
}

/** @param {AbortController} waiting */
async function register(waiting) {
  waiting.abort();
  try {
    await navigator.serviceWorker.register(new URL("tensor-explorer-offline.js", root));
  } catch {
    // Plain HTTP, a sandbox or blocked storage rule it out. The site then needs its network.
  }
}

/** @param {Event} event */
async function showIfSaved({ target }) {
  const panel = target instanceof Element && target.querySelector(".menu[open] > div");
  if (!panel || !(await isSaved()) || panel.querySelector(".saved")) return;
  const note = make("small", {}, "This course is saved here, and works without a network.");
  panel.append(make("p", { className: "saved" }, note));
}

async function isSaved() {
  try {
    const found = await navigator.serviceWorker.getRegistration(root);
    return Boolean(found?.active) && found?.scope === root.href;
  } catch {
    return false;
  }
}
