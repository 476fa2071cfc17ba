// The entry point of every page. It creates the explorer and the router, and turns features on.
import { BLOCKED } from "./runtime/security-policy.js";
import { find, make } from "./page/dom.js";
import { runEmbedded } from "./sharing/embed.js";
import { Explorer } from "./explorer/explorer.js";
import { enableExport } from "./sharing/export.js";
import { enableDraftSearch } from "./course/code/draft-list.js";
import { resumeDrafts } from "./course/saving/drafts.js";
import { enableFixes } from "./course/fixes.js";
import { enableMenu } from "./course/menu.js";
import { enableOffline } from "./course/offline.js";
import { enablePanes } from "./page/panes.js";
import { fitStepsToPhone } from "./course/phone-layout.js";
import { enableSpinButtons } from "./page/spin-buttons.js";
import { enablePresenting } from "./course/presenting.js";
import { enableRecord } from "./course/record.js";
import { migrateSavedKeys } from "./course/saving/republished.js";
import { Router } from "./course/router.js";
import { connectToLms } from "./course/scorm/session.js";
import { ShareDialog } from "./sharing/share.js";
import { watchSaving } from "./course/saving/unsaved-work.js";
import { embedded, scormCodes } from "./page/site.js";

function start() {
  document.head.append(make("style", {}, STYLES.playground));
  enablePanes();
  enableSpinButtons();
  const explorer = new Explorer();
  const router = new Router(explorer);
  enableExport(explorer, router);
  enableFixes(explorer, router);
  enablePresenting(explorer, router);
  enableDraftSearch();
  enableOffline(explorer.stage);
  watchSaving();
  resumeDrafts();
  const resumeAt = scormCodes && connectToLms(scormCodes);
  migrateSavedKeys();
  if (embedded) return runEmbedded(explorer, router);
  if (!scormCodes) new ShareDialog(explorer, router);
  enableMenu(() => router.reload());
  enableRecord();
  fitStepsToPhone(router);
  router.start(resumeAt);
  explorer.python.start();
}

const { classList, dataset } = document.documentElement;
if (classList.contains("js")) {
  start();
} else if (dataset.python !== "failed") {
  // Only a Content-Security-Policy stops early.js. It may block the styles too, hence `hidden`.
  Object.assign(find("#blocked"), {
    hidden: false,
    textContent: `Python is not running. ${BLOCKED}`,
  });
  dataset.python = "failed";
}
