// The service worker, which keeps a copy of the site's own files for use without a network.
// site/offline.py puts the list of files, SITE_FILES, in front of this script.
import { PrecacheController } from "workbox-precaching";

/** A server that says nothing for this long counts as out of reach, as on wifi with no uplink. */
const PATIENCE_MS = 8000;
const worker = /** @type {any} */ (self);
/** Files with a hash in their name have no revision, and never change. */
const hashed = SITE_FILES.filter(({ revision }) => !revision).map(({ url }) => url);

/**
 * Refuse a page of another build, which a server may still have while the site is being replaced.
 * The installation then fails, and is tried again at the next visit.
 * @param {{ request: Request, response: Response }} fetched
 */
async function cacheWillUpdate({ request, response }) {
  const page = request.url.includes(".html") ? await response.clone().text() : null;
  const isWhole = hashed.every((url) => !/\.(bin|js)$/.test(url) || (page?.includes(url) ?? true));
  return response.ok && isWhole ? response : null;
}

const copies = new PrecacheController({
  cacheName: `tensor-explorer-offline ${worker.registration.scope}`,
  plugins: [{ cacheWillUpdate }],
});
copies.precache(SITE_FILES);

/**
 * The address of the site's file that a request is for, if it is for one.
 * @param {Request} request
 */
function fileFor(request) {
  const { origin, pathname } = new URL(request.url);
  // Some hosts serve a page without its ".html".
  const names = ["", "index.html", ".html"].map((ending) => origin + pathname + ending);
  return names.find((name) => copies.getCacheKeyForURL(name));
}

/**
 * Ask the server, past the browser's own cache, and use the copy only if it does not answer.
 * @param {Request} request
 * @param {string} file
 */
async function newestOrCopy(request, file) {
  const fetched = fetch(request, { cache: "no-cache" });
  const silence = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
  const response = await Promise.race([fetched, silence]).catch(() => {});
  if (response instanceof Response && response.status < 500) return response;
  return (await copies.matchPrecache(file)) ?? fetched;
}

worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("activate", (/** @type {any} */ event) =>
  event.waitUntil(worker.clients.claim()),
);
worker.addEventListener("fetch", (/** @type {any} */ event) => {
  const { request } = event;
  const file = request.method === "GET" && fileFor(request);
  if (!file) return;
  if (copies.getCacheKeyForURL(file) !== file) event.respondWith(newestOrCopy(request, file));
  else event.respondWith(copies.matchPrecache(file).then((copy) => copy ?? fetch(request)));
});
