// Usage: node bundle.mjs NODE_MODULES STATIC OUT
import { createRequire } from "node:module";

const [modules, source, outdir] = process.argv.slice(2);
const { build } = createRequire(import.meta.url)(`${modules}/esbuild`);

const scripts = ["main", "early", "editor", "worker", "element", "reload"].map(
  (name) => `${source}/js/${name}.js`,
);
const styles = ["site", "readout", "embed"].map((name) => `${source}/css/${name}.css`);
await build({
  entryPoints: [...scripts, ...styles],
  entryNames: "[name]",
  outdir,
  nodePaths: [modules],
  bundle: true,
  minify: true,
  format: "iife",
  target: ["chrome123", "firefox128", "safari17.5"],
  logLevel: "warning",
});
