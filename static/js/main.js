// The entry point of every page.
import { Explorer } from "./explorer.js";
import { enableExport } from "./export.js";
import { enableMenu } from "./menu.js";
import { Router } from "./router.js";

const explorer = new Explorer();
const router = new Router(explorer);
enableMenu(() => router.reload());
enableExport(explorer);
router.start();
explorer.python.start();
