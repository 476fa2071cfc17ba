// The entry point of every page.
import { runEmbedded } from "./embed.js";
import { Explorer } from "./explorer.js";
import { enableExport } from "./export.js";
import { enableMenu } from "./menu.js";
import { enableRecord } from "./record.js";
import { Router } from "./router.js";
import { connectToLms } from "./scorm.js";
import { ShareDialog } from "./share.js";
import { embedded, scormCodes } from "./site.js";

const explorer = new Explorer();
const router = new Router(explorer);
enableExport(explorer);
if (embedded) {
  runEmbedded(explorer, router);
} else {
  const resumeAt = scormCodes && connectToLms(scormCodes);
  if (!scormCodes) new ShareDialog(explorer, router);
  enableMenu(() => router.reload());
  enableRecord();
  router.start(resumeAt);
  explorer.python.start();
}
