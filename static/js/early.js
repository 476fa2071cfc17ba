// Inlined in the head, so that the first paint already has the right layout and theme.
const { classList, dataset } = document.documentElement;
classList.add("js");
const theme = location.href.match(/[?&]theme=(light|dark)\b/)?.[1];
if (theme) dataset.theme = theme;

// Without the main script, fall back to the page that reads without any.
addEventListener(
  "error",
  ({ target }) => {
    if (!(target instanceof HTMLScriptElement)) return;
    classList.replace("js", "broken");
    dataset.python = "failed";
  },
  true,
);
