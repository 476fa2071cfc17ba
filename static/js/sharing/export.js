// The Export dialog, which saves the picture as SVG or PNG and offers the state as runnable code.
import { download, find, make, on } from "../page/dom.js";
import { palette } from "../explorer/stage.js";
import { Lesson } from "../course/lesson/lesson.js";
import { editorsOf } from "./editors.js";

const PNG_SCALE = 3;

/**
 * Make Python's SVG a file of its own: fill in the theme's colours, its size and a background.
 * @param {string} svg
 */
function standalone(svg) {
  const colours = palette();
  const [, width, height] = svg.match(/viewBox="0 0 (\S+) ([^"]+)"/) ?? [];
  const background = `<rect width="100%" height="100%" fill="${colours.paper}"/>`;
  return svg
    .replace(/(fill|stroke)="var\(--([\w-]+)\)"/g, (_, name, key) => `${name}="${colours[key]}"`)
    .replace(">", ` width="${width}" height="${height}">${background}`);
}

/** @param {Blob} svg */
async function asPng(svg) {
  const image = make("img", { src: `data:image/svg+xml,${encodeURIComponent(await svg.text())}` });
  await image.decode();
  const canvas = new OffscreenCanvas(image.width * PNG_SCALE, image.height * PNG_SCALE);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

/**
 * Copy a text box's content. Where the clipboard is closed to the page, leave it selected.
 * @param {HTMLElement} button Its `data-copy` is the box's id.
 */
async function copy(button) {
  const box = /** @type {HTMLTextAreaElement} */ (find(`#${button.dataset.copy}`));
  const status = find("[role=status]", button.closest("dialog") ?? document);
  box.select();
  try {
    await navigator.clipboard.writeText(box.value);
    status.textContent = "Copied.";
  } catch {
    status.textContent = "The text is selected: press Ctrl+C to copy it.";
  }
}

/**
 * List the programs to offer, each with its label and its request to Python.
 * @param {State} state
 * @param {import("../course/router.js").Router["page"]} page
 * @returns {[string, Action][]}
 */
function programsOf(state, page) {
  const editors = editorsOf(page);
  /** @type {ReturnType<typeof programsOf>} */
  const programs = editors.map(({ text: code }, place) => [
    place ? `More of this step’s code (${place + 1})` : "Your code, with its imports",
    { do: "export", format: "numpy", code },
  ]);
  if (state.explorer !== "playground")
    programs.push(
      ["As NumPy code", { do: "export", format: "numpy" }],
      ["As PyTorch code", { do: "export", format: "torch" }],
    );
  else if (page instanceof Lesson && page.hidesCodeOf(state))
    programs.push(
      ["The picture’s tensors, in NumPy", { do: "export_values", format: "numpy" }],
      ["The picture’s tensors, in PyTorch", { do: "export_values", format: "torch" }],
    );
  else if (!editors.some(({ isDrawn, text }) => isDrawn || text === state.settings.code))
    programs.push(["The picture’s code, with its imports", { do: "export", format: "numpy" }]);
  return programs;
}

/**
 * @param {string} id
 * @param {string} label
 * @param {Promise<string>} program
 */
function programBox(id, label, program) {
  const template = /** @type {HTMLTemplateElement} */ (find("#program"));
  const box = /** @type {HTMLElement} */ (template.content.children[0].cloneNode(true));
  Object.assign(find("label", box), { id: `label-${id}`, htmlFor: id, textContent: label });
  find("button", box).dataset.copy = id;
  find("button", box).setAttribute("aria-describedby", `label-${id}`);
  const area = Object.assign(find("textarea", box), { id });
  program.then((value) => Object.assign(area, { value }));
  return box;
}

/**
 * @param {import("../explorer/explorer.js").Explorer} explorer
 * @param {import("../course/router.js").Router} router
 */
export function enableExport(explorer, router) {
  /** @type {HTMLDialogElement} */
  const dialog = find("#export");
  const exported = async (/** @type {Action} */ action) => {
    const { text, error } = await explorer.python.send(action);
    return text ?? `# ${error}`;
  };

  on(document, "click", "[data-copy]", copy);
  on(document, "click", "dialog .close", (button) => button.closest("dialog")?.close());
  on(document, "click", "#open-export", () => {
    find("[role=status]", dialog).textContent = "";
    const programs = programsOf(explorer.state, router.page);
    find("#programs").replaceChildren(
      ...programs.map(([label, wanted], place) =>
        programBox(`code-${place}`, label, exported(wanted)),
      ),
    );
    dialog.showModal();
  });
  on(dialog, "click", "[data-save]", async ({ dataset }) => {
    const text = standalone(await exported({ do: "export", format: "svg" }));
    const svg = new Blob([text], { type: "image/svg+xml" });
    const picture = dataset.save === "png" ? await asPng(svg) : svg;
    download(picture, `${explorer.state.explorer}.${dataset.save}`);
  });
}
