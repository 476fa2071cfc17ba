// A code block in a lesson, which the learner can edit and run.
import { find, findAll, listen, on } from "../../page/dom.js";
import { scrollTextTo, closeKeyboard } from "../../page/panes.js";
import { CodeField, showBusy, isSameCode, editedState } from "../code/code-field.js";
import { keyFor, loadSaved } from "../saving/republished.js";

export class CodeBlock {
  /** @type {string | null} The code whose output is on show. */ #printed = null;

  /**
   * @param {HTMLElement} block
   * @param {string} slug The lesson's.
   * @param {PageData["steps"][number]} step
   * @param {import("../../explorer/explorer.js").Explorer} explorer
   * @param {AbortSignal} signal
   * @param {() => void} openStep Shows the step's picture.
   */
  constructor(block, slug, step, explorer, signal, openStep) {
    this.block = block;
    this.slug = slug;
    this.step = step;
    this.explorer = explorer;
    this.code = new CodeField(find(".code", block), explorer, () => this.#run(), signal);
    const identical = findAll(".runnable", block.parentElement ?? block).filter(
      (other) => find("pre", other).textContent === find("pre", block).textContent,
    );
    const marked = keyFor(`${slug}/code/${step.id}`, this.code.original);
    /** The key under which the learner's version is saved. */
    this.key = identical[0] === block ? marked : `${marked}.${identical.indexOf(block)}`;
    const output = find(".output", block);
    const claimed = output.textContent;
    const hideOutput = () => Object.assign(output, { textContent: claimed, className: "output" });
    // A button in the text may draw an edit that Run has not, and so outdate the output.
    const follow = (/** @type {Frame} */ { settings: { code } }) =>
      code === this.code.text && code !== this.#printed && hideOutput();
    listen("frame", follow, signal);
    on(block, "click", ".run", () => this.#run());
    on(block, "click", ".restore", () => {
      const { isDrawn } = this.code;
      this.code.key = this.key;
      this.code.setText(this.code.original);
      hideOutput();
      if (isDrawn || this.isStepsCode) openStep();
    });
  }

  /** Whether the step's own picture is of this block. */
  get isStepsCode() {
    return isSameCode(this.step.settings.code, this.code.original);
  }

  /**
   * Load the saved text and the editor, once the block is on screen.
   * @param {string[]} taken The keys of the lesson's blocks.
   */
  activate(taken) {
    const within = `${this.slug}/code/`;
    const unmarked = within + this.block.dataset.id;
    loadSaved(this.code, this.code.original, this.key, { unmarked, within, taken });
    this.code.activate();
  }

  async #run() {
    const { block, code, explorer } = this;
    closeKeyboard();
    explorer.prepareForNewPicture();
    // The lesson's text speaks of the step and the element that its own settings choose.
    const { settings } =
      this.isStepsCode && !code.isEdited ? this.step : editedState("", this.step);
    this.#printed = code.text;
    const running = explorer.python.send({
      do: "run",
      settings: { ...settings, code: code.takeForRun() },
    });
    const { text, failed, error } = await showBusy(find(".run", block), running);
    const output = find(".output", block);
    output.textContent = error ?? (text || "(nothing printed)");
    output.className = `output fresh ${error || failed ? "failed" : ""}`;
    scrollTextTo(output);
  }
}
