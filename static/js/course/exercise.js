// One exercise. Python poses further questions and judges the answers.
import { emit, find, findAll, listen, make, on } from "../page/dom.js";
import { bringIntoView, isPresenting } from "../page/panes.js";
import { CodeField, busyWith, isSameCode } from "./code.js";
import { keepTyped, progress, record, typedText } from "./progress.js";
import { followRenames, keyFor, loadSaved, presentKeys } from "./republished.js";

/**
 * The id of the exercise that a link or an element means.
 * @param {PageData} data
 * @param {string | null | undefined} wanted
 */
export function exerciseNamed({ slug, exercises = {} }, wanted) {
  const key = `${slug}/${wanted}`;
  const present = presentKeys([key])[key] ?? key;
  const isMeant = (/** @type {PageData["exercises"][string]} */ { name, source }) =>
    wanted && (`${slug}/${name}` === present || source.written_id === wanted);
  return Object.keys(exercises).find((id) => isMeant(exercises[id]));
}

export class Exercise {
  /** Whether the learner has had the hint or the solution, or has solved this question. */
  isRevealed = false;
  /** @type {string | null} The selection that was judged wrong. */ #wrongSelection = null;

  /**
   * @param {HTMLElement} form
   * @param {PageData} data
   * @param {import("../explorer/explorer.js").Explorer} explorer
   * @param {AbortSignal} signal
   */
  constructor(form, data, explorer, signal) {
    this.form = form;
    this.explorer = explorer;
    this.id = String(form.dataset.exercise);
    /** Unlike an id that only counts places, this stays with the exercise in a changed lesson. */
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
    // A verdict is about one answer, and goes with it.
    on(form, "input", ".answer", ({ value }) => {
      if (!isPresenting()) keepTyped(this.#typedKey, value);
      this.#say("");
    });
    if (this.code) this.code.onChange = () => this.#say("");
    on(form, "click", ".check", (button) => this.check(button));
    on(form, "click", ".help", (button) => this.#help(button));
    on(form, "click", ".another", (button) => busyWith(button, this.pose(this.seed, true)));
    on(form, "click", ".restore", () => {
      this.#loadCode();
      this.code?.setText(this.question.starter);
      this.#say("");
      this.#draw();
    });
    if (this.source.kind !== "click") return;
    listen("pick", () => form.offsetParent && this.check(), signal);
    const moveOn = (/** @type {Frame} */ { selection }) =>
      this.#wrongSelection && this.#wrongSelection !== selection && this.#say("");
    listen("frame", moveOn, signal);
  }

  /** The editor, if the exercise's picture is of its code. */
  get drawnCode() {
    return isSameCode(this.question.settings.code, this.question.starter) ? this.code : null;
  }

  #loadCode() {
    const { starter } = this.question;
    if (isPresenting()) this.code?.load(starter, null);
    else if (this.code) loadSaved(this.code, starter, keyFor(this.#typedKey, starter));
  }

  #draw() {
    const { explorer, question, drawnCode } = this;
    if (!this.form.offsetParent) return;
    const still = this.seed ? undefined : this.firstStill;
    if (drawnCode) drawnCode.drawIn(explorer, question, still);
    else if (question.explorer) explorer.open(question, { still });
  }

  /** @param {boolean} isRevealed */
  #reveal(isRevealed) {
    this.isRevealed = isRevealed;
    emit("help");
  }

  /** Each question keeps its own typed text, so that a link to another one loses nothing. */
  get #typedKey() {
    return this.seed ? `${this.key}/${this.seed}` : this.key;
  }

  /**
   * Get ready, now that the exercise is on screen.
   * @param {number} [seed] The question that a link asks for.
   */
  async activate(seed = progress().seeds[this.key] ?? 0) {
    this.code?.activate();
    if (seed === this.seed) {
      this.#loadCode(); // A link may have lent it other code.
      return this.#draw();
    }
    // Until Python has posed it, the question on screen is another one.
    this.form.inert = true;
    if (this.question.explorer) this.explorer.withhold();
    await this.pose(seed, false);
    this.form.inert = false;
  }

  /**
   * @param {number} seed
   * @param {boolean} advance Whether to pose the question after that seed's.
   */
  async pose(seed, advance) {
    const posed = await this.explorer.python.send({
      do: "pose",
      exercise: this.source,
      seed,
      advance,
    });
    if (posed.error) return this.#say("wrong", make("p", {}, posed.error));
    const { form } = this;
    /** @type {Question} */
    const question = posed.question;
    if (advance && !isPresenting()) {
      if (this.code) keepTyped(keyFor(this.#typedKey, this.question.starter), null);
      record(({ seeds }) => (seeds[this.key] = posed.seed));
    }
    [this.seed, this.question] = [posed.seed, question];
    find(".ask", form).innerHTML = question.ask;
    for (const setup of findAll(".setup", form)) setup.textContent = question.setup;
    for (const [letter, html] of Object.entries(question.options ?? {}))
      find(`[value=${letter}] span`, form).innerHTML = html;
    this.#loadCode();
    this.cover();
    this.#draw();
  }

  /** Take back the verdict and the help. Before an audience, what was typed is put away too. */
  cover() {
    if (this.field) this.field.value = isPresenting() ? "" : (typedText(this.#typedKey) ?? "");
    find(".helped", this.form).replaceChildren();
    find(".help", this.form).textContent = this.question.hint ? "Hint" : "Show solution";
    this.#say("");
    this.#reveal(false);
  }

  /** Show the solution, and the picture that its explanation leads to. Say whether it was hidden. */
  uncover() {
    const helped = find(".helped", this.form);
    if (helped.querySelector(".solution")) return false;
    this.#help(find(".help", this.form), false);
    findAll(".solution .show", helped)[0]?.click();
    return true;
  }

  /** @param {HTMLInputElement} [button] The button pressed; for a choice, it holds the answer. */
  async check(button = find(".check", this.form)) {
    const [answer, { seed }] = [this.code?.take() ?? this.field?.value ?? button.value, this];
    if (this.field && !answer.trim())
      return this.#say("plain", make("p", {}, "Give an answer first."));
    this.#say("");
    if (this.drawnCode) this.explorer.startAfresh();
    const action = { do: "check", exercise: this.source, seed, answer };
    const { correct, html, error } = await busyWith(button, this.explorer.python.send(action));
    if (correct) {
      this.form.classList.add("solved");
      followRenames(); // Another tab may have another edition open.
      record(({ solved }) => (solved[this.key] = true));
    }
    if (typeof correct === "boolean")
      emit("answer", { exercise: `${this.slug}/${this.id}`, correct, answer });
    const current = this.code?.text ?? this.field?.value ?? answer;
    if (seed !== this.seed || current !== answer) return;

    if (error) return this.#say("wrong", make("p", {}, error));
    const reason = make("div", { innerHTML: html });
    // An answer that could not be read is neither right nor wrong.
    if (correct === null) return this.#say("plain", reason);
    const verdict = make("strong", {}, correct ? "Correct." : "Not quite.");
    this.#say(correct ? "right" : "wrong", verdict, reason);
    button.classList.add("chosen");
    // A field keeps every key, and the clicker should work again.
    if (correct && isPresenting()) this.field?.blur();
    if (correct) this.#reveal(true);
    else this.#wrongSelection = this.explorer.frame?.selection ?? null;
  }

  /**
   * @param {string} kind
   * @param {Node[]} content
   */
  #say(kind, ...content) {
    const feedback = find(".feedback", this.form);
    this.#wrongSelection = null;
    this.form.querySelector(".chosen")?.classList.remove("chosen");
    feedback.className = `feedback ${kind}`;
    feedback.replaceChildren(...content);
    if (!kind) return;
    emit("verdict");
    bringIntoView(feedback);
  }

  /**
   * The hint first, and the solution on the second press.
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
    this.#reveal(true);
    bringIntoView(helped);
  }
}
