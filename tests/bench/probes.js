// Runs in each page before its own scripts, and notes when things happen.
const marks = (window.marks = {});

new MutationObserver(() => {
  if (document.documentElement?.dataset.python !== "ready" || marks.ready) return;
  marks.ready = performance.now();
  marks.readyAt = Date.now() / 1000;
}).observe(document, { attributeFilter: ["data-python"], subtree: true });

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
