// The explorer's list of passes. Only the rows in sight exist, however long the trace is.

/** As in the style sheet. */
const STEP_HEIGHT = 24;
const SPARE_STEPS = 8;

class Pipeline {
  /**
   * @param {(step: Step) => HTMLElement} draw
   * @param {(step: Step) => void} choose
   */
  constructor(draw, choose) {
    this.draw = draw;
    this.choose = choose;
    /** @type {Step[]} */
    this.steps = [];
    /** @type {Step | undefined} */
    this.chosen = undefined;
    this.sheet = el("div", { class: "sheet", role: "presentation" });
    const attributes = {
      class: "pipeline",
      role: "listbox",
      tabindex: 0,
      "aria-label": "Pipeline",
    };
    this.element = el("div", attributes, this.sheet);
    this.element.addEventListener("scroll", () => this.paint());
    this.element.addEventListener("keydown", (event) => this.press(event));
    // Until it has a size, it cannot tell what is in sight.
    new ResizeObserver(() => this.reveal()).observe(this.element);
  }

  /**
   * @param {Step[]} steps
   * @param {Step} chosen
   */
  show(steps, chosen) {
    this.steps = steps;
    this.chosen = chosen;
    this.sheet.style.height = `${steps.length * STEP_HEIGHT}px`;
    this.reveal();
  }

  /**
   * Chooses the nearest listed step in a direction that passes `test`.
   * @param {1 | -1} direction
   * @param {(step: Step) => boolean} test
   */
  move(direction, test = () => true) {
    const from = this.chosen?.index ?? -1;
    const isNext = (/** @type {Step} */ step) => (step.index - from) * direction > 0 && test(step);
    const next = direction > 0 ? this.steps.find(isNext) : this.steps.findLast(isNext);
    if (next) this.choose(next);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const end = this.steps.at(event.key === "Home" ? 0 : -1);
    if (event.key === "ArrowDown") this.move(1);
    else if (event.key === "ArrowUp") this.move(-1);
    else if (end && ["Home", "End"].includes(event.key)) this.choose(end);
    else return;
    event.preventDefault();
  }

  reveal() {
    const { scrollTop, clientHeight } = this.element;
    const top = this.steps.findIndex((step) => step === this.chosen) * STEP_HEIGHT;
    if (top < scrollTop || top + STEP_HEIGHT > scrollTop + clientHeight) {
      this.element.scrollTop = top - clientHeight / 2;
    }
    this.paint();
  }

  paint() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / STEP_HEIGHT) - SPARE_STEPS);
    const end = Math.ceil((scrollTop + clientHeight) / STEP_HEIGHT) + SPARE_STEPS;
    const rows = this.steps.slice(first, end).map((step, offset) => {
      const row = this.draw(step);
      row.id = `step-${step.index + 1}`;
      row.role = "option";
      row.ariaSelected = String(step === this.chosen);
      row.style.top = `${(first + offset) * STEP_HEIGHT}px`;
      row.addEventListener("click", () => this.choose(step));
      return row;
    });
    fill(this.sheet, rows);
    this.element.setAttribute("aria-activedescendant", `step-${(this.chosen?.index ?? 0) + 1}`);
  }
}
