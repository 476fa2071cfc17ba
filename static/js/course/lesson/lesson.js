// A lesson's page. It shows one step (section) at a time, each with its own URL and picture.
import { emit, find, findAll, listen, notify, on } from "../../page/dom.js";
import { isPresenting, scrollTextTo, scrollTextToStart } from "../../page/panes.js";
import { isSameCode, editedState } from "../code/code-field.js";
import { Exercise, exerciseNamed } from "./exercise.js";
import { migrateSavedKeys, currentKeys } from "../saving/republished.js";
import { CodeBlock } from "./code-block.js";

export class Lesson {
  number = -1;
  /** @type {import("../../page/links.js").PageLink | null} */ #followed = null;
  /** Whether the picture was set by a button in a solution, a hint, feedback or a folded box. */
  #showsAnswer = false;

  /**
   * @param {HTMLElement} pane
   * @param {PageData} data
   * @param {import("../../explorer/explorer.js").Explorer} explorer
   * @param {(address: string) => void} go
   * @param {AbortSignal} signal Aborted when the page is left.
   */
  constructor(pane, data, explorer, go, signal) {
    this.pane = pane;
    this.data = data;
    this.explorer = explorer;
    this.go = go;
    this.sections = findAll(".step", pane);
    migrateSavedKeys(); // Progress may have been cleared.
    this.exercises = findAll(".exercise", pane).map(
      (form) => new Exercise(form, data, explorer, signal),
    );
    this.blocks = this.sections.flatMap((section, number) =>
      findAll(".runnable", section).map(
        (block) =>
          new CodeBlock(block, String(data.slug), data.steps[number], explorer, signal, () =>
            this.#openStep(),
          ),
      ),
    );
    listen("help", () => this.#hideSpoilersIfNeeded(), signal);
    listen("presenting", () => this.#hideAnswers(), signal);
    on(pane, "click", "[data-turn]", ({ dataset }) => this.turn(Number(dataset.turn)));
    on(pane, "click", ".show", (button) => {
      this.#showsAnswer = Boolean(button.closest(".helped, .feedback, details:not(.starts-open)"));
      this.#press(JSON.parse(String(button.dataset.settings)));
    });
  }

  /**
   * Handle a button in the text. If an editor holds the example's code, it acts on that.
   * @param {Settings} changes
   */
  #press(changes) {
    const { explorer, editors } = this;
    const own = editors.find((each) => each.isCodeOf(explorer.example));
    if (own && !("code" in changes)) return own.press(changes);
    const code = changes.code ?? explorer.example.settings.code;
    const left = own ?? editors.find(({ isDrawn }) => isDrawn);
    explorer.press(changes);
    if (code && left && !isSameCode(code, left.text))
      notify("picture", "This button draws the lesson’s own example, not the code in the editor.");
  }

  /** @param {number} by How many steps to go forward, or back if negative. */
  turn(by) {
    const step = this.data.steps[this.number + by];
    if (step) this.go(`#${step.id}`);
  }

  /** Show the next thing that the step hides: an answer, a folded box or what its code prints. */
  reveal() {
    const unsolved = this.currentExercises.filter(({ form }) => !form.querySelector(".solution"));
    const hiding = [
      ".exercise:not([inert], :has(.solution))",
      "details.admonition:not([open])",
      // Code would often print the answer, so it waits for the exercises.
      ...(unsolved.length ? [] : [".runnable:not(:has(.fresh)) .run:not([aria-busy])"]),
    ];
    // A folded box hides the boxes and the code within it.
    const next = findAll(hiding.join(), this.sections[this.number]).find(
      (each) => !each.parentElement?.closest("details:not([open])"),
    );
    if (next instanceof HTMLDetailsElement) {
      next.open = true;
      scrollTextTo(next);
    } else if (next?.matches(".run")) next.click();
    else unsolved.find(({ form }) => form === next)?.showSolution();
  }

  /**
   * Hide the presenter's own answers from the audience, or bring them back afterwards.
   * The picture stays as it was set up, unless it shows an answer.
   */
  #hideAnswers() {
    const drawn = this.currentExercises.filter(({ isAnswerDrawn }) => isAnswerDrawn);
    const texts = drawn.map(({ code }) => code?.text);
    for (const exercise of this.exercises) exercise.hideHelp();
    for (const exercise of this.currentExercises) exercise.loadCode();
    for (const output of findAll(".output.fresh", this.pane)) output.classList.remove("fresh");
    for (const box of isPresenting() ? findAll("details.admonition", this.pane) : [])
      box.toggleAttribute("open", box.matches(".starts-open"));
    const isStale = drawn.some(({ code }, place) => !code || code.text !== texts[place]);
    if (isStale || this.#showsAnswer) this.follow({ ...this.#stepLink, settings: {} });
  }

  /** The link fields for the step on screen: its id and its exercises' seeds. */
  get #stepLink() {
    const seeds = this.currentExercises.map(({ linkName, seed }) => `${linkName}:${seed}`);
    return { step: this.data.steps[this.number].id, seed: seeds.join(",") || undefined };
  }

  /**
   * Read a link's seeds, and return them by exercise key.
   * @param {string} text A list such as `size:2,offset:0`. Seeds without a name go by position.
   * @param {Exercise[]} byPosition The exercises that those positions refer to.
   */
  #seedsIn(text, byPosition) {
    /** @type {Map<string, number>} */
    const seeds = new Map();
    for (const [place, entry] of text.split(",").entries()) {
      const [, name, seed] = entry.match(/^(?:(.+):)?(\d{1,9})$/) ?? [];
      const key = name ? `${this.data.slug}/${name}` : byPosition[place]?.key;
      if (seed && key) seeds.set(key, Number(seed));
    }
    const renamed = currentKeys([...seeds.keys()]);
    return new Map([...seeds].map(([key, seed]) => [renamed[key] ?? key, seed]));
  }

  /** The exercises of the step on screen. */
  get currentExercises() {
    return this.exercises.filter(({ form }) => this.sections[this.number].contains(form));
  }

  /** The code fields of the step on screen. The one in the picture comes first. */
  get editors() {
    // A folded box may hold a solution, and an embedded exercise hides its step's text at first.
    const blocks = this.#currentBlocks.filter(
      ({ block }) =>
        block.checkVisibility() || !block.closest("details:not([open]), .one-exercise"),
    );
    const fields = [...blocks, ...this.currentExercises].flatMap(({ code }) => code ?? []);
    return fields.sort((first, second) => Number(second.isDrawn) - Number(first.isDrawn));
  }

  get #currentBlocks() {
    return this.blocks.filter(({ step }) => step === this.data.steps[this.number]);
  }

  /**
   * Go to the step that a link (a parsed URL hash) names, and restore the state in it.
   * @param {import("../../page/links.js").PageLink} link
   * @returns {Promise<Result>}
   */
  async follow(link) {
    const { steps } = this.data;
    const linked = this.exercises.find(({ id }) => id === exerciseNamed(this.data, link.exercise));
    const found = linked
      ? this.sections.findIndex((section) => section.contains(linked.form))
      : steps.findIndex(({ id, writtenId }) => link.step && [id, writtenId].includes(link.step));
    [this.#followed, this.#showsAnswer] = [link, false];
    this.#turnTo(Math.max(found, 0));
    for (const block of this.#currentBlocks) block.activate(this.blocks.map(({ key }) => key));
    this.#hideSpoilersIfNeeded();
    this.#openStep();

    const seeds = this.#seedsIn(link.seed ?? "", linked ? [linked] : this.currentExercises);
    // A link's picture goes with the link's question, and not with the learner's own.
    const seedOf = (/** @type {Exercise} */ { key }) =>
      seeds.get(key) ?? (link.explorer ? 0 : undefined);
    // The linked one comes last, so that its picture is the one that stays.
    const others = this.currentExercises.filter((each) => each !== linked);
    const posing = [
      ...others.map((each) => each.activate(linked ? undefined : seedOf(each))),
      linked?.activate(seedOf(linked)),
    ];
    if (link.explorer) this.explorer.awaitPicture();
    if (linked) scrollTextTo(linked.form);
    emit("step", { lesson: this.data.slug, step: steps[this.number].id });

    await Promise.all(posing);
    if (this.#followed !== link || !this.pane.isConnected) return {}; // The learner moved on.
    if (link.exercise ? !linked : link.step && found < 0) {
      const missing = link.exercise ? "exercise" : "step";
      notify("picture", `This lesson no longer has the ${missing} that the link names.`);
      return {};
    }
    return link.explorer
      ? this.#showLinkedState({ explorer: link.explorer, settings: link.settings })
      : {};
  }

  /**
   * A link to the current step and state, and whether it reproduces the picture on screen.
   * @param {State} state
   * @returns {[import("../../page/links.js").PageLink, boolean]}
   */
  linkTo(state) {
    const place = this.#stepLink;
    // An answer is the learner's own, so the link has the question as it was posed.
    const answer = this.currentExercises.find(({ code }) => code?.isDrawn)?.code;
    if (answer && (answer.isEdited || answer.text !== state.settings.code))
      return [{ ...place, settings: {} }, false];
    if (this.hidesCodeOf(state)) {
      // Without its code, a link means the picture that the step opens with.
      const { code, ...settings } = state.settings;
      const pictures = this.currentExercises.filter(({ question }) => question.explorer);
      const isUsual = pictures.length < 2 && isSameCode(code, this.explorer.example.settings.code);
      return [{ ...place, ...(isUsual ? { ...state, settings } : { settings: {} }) }, isUsual];
    }
    const block = this.#currentBlocks.find(({ code }) => code.isDrawn)?.code;
    const isCurrent = !block || block.text === state.settings.code;
    return [{ ...place, ...(isCurrent ? state : editedState(block.text, state)) }, isCurrent];
  }

  /**
   * Whether a picture's code must be kept from the learner: it is the lesson's, no editor shows it,
   * and it may compute the answer to a question that is still open.
   * @param {State} state
   */
  hidesCodeOf({ settings: { code } }) {
    const { currentExercises: exercises, number } = this;
    const buttons = findAll(".show", this.sections[number]);
    const written = [
      this.data.steps[number].settings,
      ...exercises.map(({ question }) => question.settings),
      ...buttons.map(({ dataset }) => JSON.parse(String(dataset.settings))),
    ];
    return (
      exercises.some(({ isAnswerKnown }) => !isAnswerKnown) &&
      written.some((settings) => settings.code && isSameCode(code, settings.code)) &&
      !this.editors.some(({ original }) => isSameCode(code, original))
    );
  }

  #openStep() {
    const step = this.data.steps[this.number];
    const own = this.#currentBlocks.find(({ isStepsCode }) => isStepsCode);
    if (own) own.code.drawIn(this.explorer, step, [this.data, step.still]);
    else this.explorer.open(step, { still: [this.data, step.still] });
  }

  /**
   * Show the state from a URL. If it has code and the step has an editor, put the code there too.
   * @param {State} state
   */
  async #showLinkedState(state) {
    const usual = this.explorer.example.settings.code;
    if (state.explorer === "playground" && usual)
      state = { ...state, settings: { code: usual, ...state.settings } };
    const { code } = state.settings;
    const fields = [
      ...this.currentExercises.flatMap(({ drawnCode }) => drawnCode ?? []),
      ...this.#currentBlocks.map((block) => block.code),
    ];
    const known = fields.find((each) =>
      [each.text, each.original].some((t) => isSameCode(code, t)),
    );
    const isStepsOwn = isSameCode(code, this.data.steps[this.number].settings.code ?? "");
    const field = code === undefined ? undefined : (known ?? (isStepsOwn ? undefined : fields[0]));
    if (code !== undefined && field) {
      // The learner has edited the link's code, so keep their version and its picture.
      if (field.isEdited && isSameCode(code, field.original)) return {};
      // Saving is turned off, so that the link's code does not overwrite the learner's.
      if (field.isEdited && !isSameCode(code, field.text)) field.key = null;
      field.show(code);
      state = { ...state, settings: { ...state.settings, code: field.takeForRun() } };
    }
    return this.explorer.showState(state, { trusted: false });
  }

  /** While there is code to repair, keep warnings from giving away the fix before the hint. */
  #hideSpoilersIfNeeded() {
    const isOpen = (/** @type {Exercise} */ each) =>
      each.source.kind === "repair" && !each.isRevealed;
    this.explorer.hideSpoilers(this.currentExercises.some(isOpen));
  }

  /** @param {number} number */
  #turnTo(number) {
    const { pane, sections } = this;
    const turned = this.number >= 0 && this.number !== number;
    this.number = number;
    sections.forEach((section, other) => section.classList.toggle("current", other === number));
    findAll(".dots a", pane).forEach(
      (dot, other) => (dot.ariaCurrent = other === number ? "step" : null),
    );
    find(".counter", pane).textContent = `Step ${number + 1} of ${sections.length}`;
    pane.classList.toggle("at-start", number === 0);
    pane.classList.toggle("at-end", number === sections.length - 1);
    scrollTextToStart();
    for (const part of findAll(".math, table", sections[number])) part.scrollLeft = 0;
    const dots = find(".dots", pane);
    dots.scrollLeft = (dots.scrollWidth * (number + 0.5)) / sections.length - dots.clientWidth / 2;
    if (turned) find("h2", sections[number]).focus({ preventScroll: true });
  }
}
