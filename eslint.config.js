import { posix } from "node:path";

import js from "@eslint/js";
import globals from "globals";

// A folder of static/js imports only those before it.
const FOLDERS = [
  "page",
  "editor",
  "runtime",
  "explorer",
  "course/saving",
  "course/scorm",
  "course/code",
  "course/lesson",
  "course/playground",
  "course",
  "sharing",
];
const layers = FOLDERS.slice(0, -1).map((folder, place) => {
  const patterns = FOLDERS.slice(place + 1).map((later) => ({
    regex: `^${posix.relative(folder, later).replaceAll(".", "\\.")}/[^/]+$`,
  }));
  return {
    files: [`static/js/${folder}/*.js`],
    rules: { "no-restricted-imports": ["error", { patterns }] },
  };
});

export default [
  ...layers,
  { ignores: [".*/", "build/", "dist/"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.browser, Bokeh: "readonly", WORKER_SOURCES: "readonly", STYLES: "readonly", SITE_FILES: "readonly", createTensorEditor: "readonly" } } },
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
];
