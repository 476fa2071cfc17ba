import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".*/", "build/", "dist/"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.browser, Bokeh: "readonly", WORKER_SOURCES: "readonly", createTensorEditor: "readonly" } } },
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
];
