// The form of one exercise, with its answer, hint and solution. Python poses the questions and
// judges the answers.
import { emit, find, findAll, listen, make, on } from "../../page/dom.js";
import { scrollTextTo, isPresenting } from "../../page/panes.js";
import { CodeField, showBusy, isSameCode } from "../code/code-field.js";
import { saveTyped, progress, updateProgress, typedText } from "../saving/progress.js";
import { migrateSavedKeys, keyFor, loadSaved, currentKeys } from "../saving/republished.js";

/**
 * Find the id of the exercise that a URL or a <tensor-explorer> element names.
 * @param {PageData} data
 * @param {string | null | undefined} wanted
 */
export function exerciseNamed({ slug, exercises = {} }, wanted) {
  const key = `${slug}/${wanted}`;
  const current = currentKeys([key])[key] ?? key;
  const isMeant = (/** @type {PageData["exercises"][string]} */ { name, source }) =>
    wanted && (`${slug}/${name}` === current || source.written_id === wanted);
  return Object.keys(exercises).find((id) => isMeant(exercises[id]));
}

/** @type {Map<string, string>} The code typed before an audience. It lasts until Present ends. */
const presented = new Map();
listen("presenting", () => presented.clear());

export class Exercise {
  /** Whether the learner has had the hint or the solution, or has solved this question. */
  isRevealed = false;
  /** Whether they have had the solution, or have solved this question. */
  isAnswerKnown = false;
  /** @type {string | null} The selection that was judged wrong. */ #wrongSelection = null;
  /** Counts the times that the help was cleared, so that a verdict from before is not shown. */
  #round = 0;

  /**
   * @param {HTMLElement} form
   * @param {PageData} data
   * @param {import("../../explorer/explorer.js").Explorer} explorer
   * @param {AbortSignal} signal
   */
  constructor(form, data, explorer, signal) {
    this.form = form;
    this.explorer = explorer;
    this.id = String(form.dataset.exercise);
    /** Its name in links and saved work. Unlike a positional id, it survives a lesson's edits. */
    this.linkName = data.exercises[this.id].name;
    this.slug = data.slug;
    this.key = `${data.slug}/${this.linkName}`;
    this.source = data.exercises[this.id].source;
    this.question = data.exercises[this.id].question;
    this.seed = 0;
    const { still } = data.exercises[this.id];
    /** @type {[PageData, number] | undefined} */
    this.firstStill = still === undefined ? undefined : [data, still];
    const code = form.querySelector(".code");
    this.code =
      code instanceof HTMLElement
        ? new CodeField(code, explorer, () => this.check(), signal)
        : null;
    /** @type {HTMLInputElement | null} */
    this.field = form.querySelector(".answer");
    if (this.field && !isPresenting()) this.field.value = typedText(this.key) ?? "";
    form.classList.toggle("solved", this.key in progress().solved);

    // Not a <form>: a sandboxed frame may not submit one.
    on(form, "keydown", ".answer", (_, event) => event.key === "Enter" && this.check());
    // Feedback is about one answer, so it is cleared when that changes.
    on(form, "input", ".answer", ({ value }) => {
      if (!isPresenting()) saveTyped(this.#typedKey, value);
      this.#showFeedback("");
    });
    const onChange = () => {
      if (this.code && isPresenting()) presented.set(this.#typedKey, this.code.text);
      this.#showFeedback("");
    };
    if (this.code) this.code.onChange = onChange;
    on(form, "click", ".check", (button) => this.check(button));
    on(form, "click", ".help", (button) => this.#help(button));
    on(form, "click", ".another", (button) => showBusy(button, this.pose(this.seed, true)));
    on(form, "click", ".restore", () => {
      this.loadCode();
      this.code?.setText(this.question.starter);
      this.#showFeedback("");
      this.#draw();
    });
    if (this.source.kind !== "click") return;
    listen("pick", () => form.offsetParent && this.check(), signal);
    const moveOn = (/** @type {Frame} */ { selection }) =>
      this.#wrongSelection && this.#wrongSelection !== selection && this.#showFeedback("");
    listen("frame", moveOn, signal);
  }

  /** The editor, if the exercise's picture is of its code. */
  get drawnCode() {
    return isSameCode(this.question.settings.code, this.question.starter) ? this.code : null;
  }

  /** Whether the picture is of the answer: of its code, or of the cell that was rightly picked. */
  get isAnswerDrawn() {
    if (this.code) return this.code.isDrawn || this.drawnCode !== null;
    return this.source.kind === "click" && this.isAnswerKnown;
  }

  /** Put the saved answer into the editor, or when presenting what has been typed since. */
  loadCode() {
    const { starter } = this.question;
    if (!this.code) return;
    if (isPresenting()) this.code.load(starter, null, presented.get(this.#typedKey));
    else loadSaved(this.code, starter, keyFor(this.#typedKey, starter));
  }

  #draw() {
    const { explorer, question, drawnCode } = this;
    if (!this.form.offsetParent) return;
    const still = this.seed ? undefined : this.firstStill;
    if (drawnCode) drawnCode.drawIn(explorer, question, still);
    else if (question.explorer) explorer.open(question, { still });
  }

  /** @param {"nothing" | "hint" | "answer"} known How much the learner has been shown. */
  #reveal(known) {
    this.isRevealed = known !== "nothing";
    if (known !== "hint") this.isAnswerKnown = known === "answer";
    emit("help");
  }

  /** The key of the typed answer. Each question has its own, so a link to another loses nothing. */
  get #typedKey() {
    return this.seed ? `${this.key}/${this.seed}` : this.key;
  }

  /**
   * Load the question, the saved work and the picture, once the exercise is on screen.
   * @param {number} [seed] The question that a link asks for.
   */
  async activate(seed = progress().seeds[this.key] ?? 0) {
    this.code?.activate();
    if (seed === this.seed) {
      this.loadCode(); // It may be showing a link's code.
      return this.#draw();
    }
    // Until Python has posed it, the question on screen is another one.
    this.form.inert = true;
    if (this.question.explorer) this.explorer.awaitPicture();
    await this.pose(seed, false);
    this.form.inert = false;
  }

  /**
   * Ask Python for a question, and show it.
   * @param {number} seed
   * @param {boolean} advance Whether to pose the question after that seed's.
   */
  async pose(seed, advance) {
    const isSaved = advance && !isPresenting();
    const posed = await this.explorer.python.send({
      do: "question",
      exercise: this.source,
      seed,
      advance,
    });
    if (posed.error) return this.#showFeedback("wrong", make("p", {}, posed.error));
    const { form } = this;
    /** @type {Question} */
    const question = posed.question;
    if (isSaved) {
      if (this.code) saveTyped(keyFor(this.#typedKey, this.question.starter), null);
      updateProgress(({ seeds }) => (seeds[this.key] = posed.seed));
    }
    [this.seed, this.question] = [posed.seed, question];
    find(".ask", form).innerHTML = question.ask;
    for (const setup of findAll(".setup", form)) setup.textContent = question.setup;
    for (const [letter, html] of Object.entries(question.options ?? {}))
      find(`[value=${letter}] span`, form).innerHTML = html;
    this.loadCode();
    this.hideHelp();
    this.#draw();
  }

  /** Hide the feedback, the hint and the solution. When presenting, hide the typed answer too. */
  hideHelp() {
    this.#round++;
    if (this.field) this.field.value = isPresenting() ? "" : (typedText(this.#typedKey) ?? "");
    find(".helped", this.form).replaceChildren();
    find(".help", this.form).textContent = this.question.hint ? "Hint" : "Show solution";
    this.#showFeedback("");
    this.#reveal("nothing");
  }

  /** Show the solution and its picture. */
  showSolution() {
    this.#help(find(".help", this.form), false);
    findAll(".solution .show", this.form)[0]?.click();
  }

  /** @param {HTMLInputElement} [button] The button pressed; for a choice, it holds the answer. */
  async check(button = find(".check", this.form)) {
    const [answer, { seed }] = [this.code?.takeForRun() ?? this.field?.value ?? button.value, this];
    if (this.field && !answer.trim())
      return this.#showFeedback("plain", make("p", {}, "Give an answer first."));
    this.#showFeedback("");
    if (this.drawnCode) this.explorer.prepareForNewPicture();
    // An answer given before an audience is nobody's work, even if its verdict comes afterwards.
    const [isOwn, round] = [!isPresenting(), this.#round];
    const action = { do: "check", exercise: this.source, seed, answer };
    const { correct, html, error } = await showBusy(button, this.explorer.python.send(action));
    if (correct && isOwn) {
      this.form.classList.add("solved");
      migrateSavedKeys(); // Another tab may have another version of the course open.
      updateProgress(({ solved }) => (solved[this.key] = true));
    }
    if (typeof correct === "boolean" && isOwn)
      emit("answer", { exercise: `${this.slug}/${this.id}`, correct, answer });
    const current = this.code?.text ?? this.field?.value ?? answer;
    if (round !== this.#round || current !== answer) return;

    if (error) return this.#showFeedback("wrong", make("p", {}, error));
    const reason = make("div", { innerHTML: html });
    // An answer that could not be read is neither right nor wrong.
    if (correct === null) return this.#showFeedback("plain", reason);
    const verdict = make("strong", {}, correct ? "Correct." : "Not quite.");
    this.#showFeedback(correct ? "right" : "wrong", verdict, reason);
    button.classList.add("chosen");
    // A focused field would swallow the keys of the presenter's clicker.
    if (correct && isPresenting()) this.field?.blur();
    if (correct) this.#reveal("answer");
    else this.#wrongSelection = this.explorer.frame?.selection ?? null;
  }

  /**
   * @param {string} kind
   * @param {Node[]} content
   */
  #showFeedback(kind, ...content) {
    const feedback = find(".feedback", this.form);
    this.#wrongSelection = null;
    this.form.querySelector(".chosen")?.classList.remove("chosen");
    feedback.className = `feedback ${kind}`;
    feedback.replaceChildren(...content);
    if (!kind) return;
    emit("verdict");
    scrollTextTo(feedback);
  }

  /**
   * Show the hint at the first press, and the solution at the second.
   * @param {HTMLElement} button
   */
  #help(button, hintFirst = true) {
    const { hint, options, solution, why } = this.question;
    const helped = find(".helped", this.form);
    if (hint && hintFirst && !helped.children.length) {
      helped.append(make("div", { className: "hint", innerHTML: hint }));
      button.textContent = "Show solution";
    } else if (!helped.querySelector(".solution")) {
      const reason = make("div", { innerHTML: why });
      const answer = options
        ? make("p", { innerHTML: `<b>${solution}</b> ${options[solution]}` })
        : make("pre", {}, solution);
      helped.append(make("div", { className: "solution" }, answer, reason));
    }
    this.#reveal(helped.querySelector(".solution") ? "answer" : "hint");
    scrollTextTo(helped);
  }
}
