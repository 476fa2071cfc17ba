// Runs in each page before its own scripts, and notes when things happen.
const marks = (window.marks = {});

new MutationObserver(() => {
  const { python, view } = document.documentElement?.dataset ?? {};
  if (view === "live") marks.live ??= performance.now();
  if (python !== "ready") return;
  marks.ready ??= performance.now();
  marks.readyAt ??= Date.now() / 1000;
}).observe(document, { attributeFilter: ["data-python", "data-view"], subtree: true });

// From Python's first answer until the Panel view is on show, click and wait for each answer.
window.keepClicking = async () => {
  const frame = () => new Promise(requestAnimationFrame);
  const shown = () => document.querySelector(".aria-grids").innerHTML;
  while (!marks.ready) await frame();
  marks.longestWait = 0;
  while (!marks.live) {
    // Timed from when the click is due, since a busy page would be late in taking it.
    const due = performance.now() + 30;
    await new Promise((resolve) => setTimeout(resolve, 30));
    const before = shown();
    document.querySelector("[data-step='1']").click();
    while (shown() === before) await frame();
    marks.longestWait = Math.max(marks.longestWait, performance.now() - due);
  }
};

// Press Next element on every frame until the readout answers.
window.firstAnswer = () => {
  if (document.querySelector("[data-testid=selection]")?.textContent.includes("= 17")) {
    marks.answered = performance.now();
    return;
  }
  document.querySelector("[data-step='1']")?.click();
  requestAnimationFrame(window.firstAnswer);
};

window.clickToRepaint = (button) => {
  const plot = [...Bokeh.index.all_views()].find((view) => view.repainted);
  return new Promise((resolve) => {
    const done = () => {
      plot.repainted.disconnect(done);
      resolve(performance.now() - started);
    };
    plot.repainted.connect(done);
    const started = performance.now();
    button.click();
  });
};
