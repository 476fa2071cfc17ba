// Reloads the page after its author saves a lesson, or shows the lesson's error.
// `tensor-explorer serve DIR` adds this to each page.
import { make } from "./page/dom.js";

const POLL_MS = 600;
const shown = document.currentScript?.dataset.built;
const banner = make("p", { className: "notice mistake-in-lesson", role: "alert", hidden: true });
document.body.prepend(banner);

async function poll() {
  try {
    const [built, mistake] = await (await fetch("/build-status.json")).json();
    if (built !== shown) return location.reload();
    banner.hidden = !mistake;
    if (banner.textContent !== mistake) banner.textContent = mistake;
  } catch {
    // The server has stopped, and may be started again.
  }
  setTimeout(poll, POLL_MS);
}
poll();
