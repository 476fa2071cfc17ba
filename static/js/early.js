// Sets the layout and the theme before the first paint, and checks that the browser is new enough.
// It is inlined in the head, and bundled for old browsers too, so that it can tell their users.
const { classList, dataset } = document.documentElement;

/**
 * Show the page as it is without scripts.
 * @param {string} reason A class that makes base.html show the matching notice.
 */
function fallBack(reason) {
  classList.remove("js");
  classList.add(reason);
  dataset.python = "failed";
}

// Of all the features that the site uses, browsers added these two last.
const isRecent = CSS.supports("color", "light-dark(red, red)") && "withResolvers" in Promise;
classList.add("js");
if (!isRecent) fallBack("outdated");
else if (typeof WebAssembly !== "object") fallBack("without-wasm");

// The page's built-in picture is of its first step. A link may mean another, so hide it.
if (location.hash) classList.add("awaited");

const theme = location.href.match(/[?&]theme=(light|dark)\b/)?.[1];
if (theme) dataset.theme = theme;

// A frame's height follows its content, so there only the width may decide.
const beside = matchMedia(
  classList.contains("embed")
    ? "(min-width: 50rem)"
    : "(min-width: 56rem), (min-width: 36rem) and (orientation: landscape)",
);
const placePanes = () => (dataset.panes = beside.matches ? "beside" : "stacked");
beside.onchange = placePanes;
placePanes();

// Without the main script, fall back to the page that reads without any.
addEventListener(
  "error",
  ({ target }) => target instanceof HTMLScriptElement && fallBack("broken"),
  true,
);
