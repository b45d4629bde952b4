// Instruction counts for each pass over revisions, and the cases that were helped and hurt.

/**
 * One pass at two revisions, over the cases that ran it at both.
 * @typedef {object} PassTotal
 * @property {[number, number]} after
 * @property {[number, number]} change
 * @property {{name: string, from: number, to: number}[]} moved
 * @property {number} order Where it comes in a pipeline, on average, from 0 to 1.
 * @property {number} cases
 */

const MOST_PASSES_NAMED = 4;
const SVG = "http://www.w3.org/2000/svg";

/** @param {URLSearchParams} query */
async function countsView(query) {
  const targets = report.targets.filter((target) => target.counts !== null);
  if (targets.length === 0) {
    return empty(
      "No stored trace has instruction counts. A dialect of your own needs `instruction`.",
    );
  }
  const target = targets.find(({ name }) => name === (query.get("target") ?? name));
  if (!target || target.counts === null) return notInReport();
  const counts = /** @type {Counts} */ (await unpack(target.counts));
  const counted = new Set(counts.cases.flatMap((it) => Object.keys(it.at).map(Number)));
  const revisions = [...counted].sort((a, b) => a - b);
  const asked = (/** @type {string} */ key) => revisions.find((it) => isCalled(it, query.get(key)));
  const usual = widestEnds(counts, revisions);
  const [from, to] = [asked("from") ?? usual[0], asked("to") ?? usual[1]];
  const state = {
    target: target.name,
    from: idOf(from),
    to: idOf(to),
    q: query.get("q"),
    all: query.has("all"),
  };
  /** @type {[string, string][]} */
  const options = revisions.map((revision) => [idOf(revision), labelOf(revision)]);
  const table = new CountTable(counts, target.name, revisions, [from, to]);
  const body = el("div", "", table.draw(state));
  function change(/** @type {Partial<typeof state>} */ values) {
    remember("counts", Object.assign(state, values));
    fill(body, [table.draw(state)]);
  }
  const search = searchBox("Filter by pass", state.q ?? "", (text) => change({ q: text || null }));
  const bar = el(
    "div",
    "bar",
    chooser(
      "Target",
      targets.map(({ name }) => [name, name]),
      target.name,
      (name) => go("counts", { target: name }),
    ),
    chooser("From", options, state.from, (id) => go("counts", { ...state, from: id })),
    chooser("To", options, state.to, (id) => go("counts", { ...state, to: id })),
    search,
    toggle("Show unchanged", state.all, (all) => change({ all }), "u"),
  );
  return el("div", "page", bar, table.summary(), body);
}

/**
 * The oldest and newest of the revisions where most cases were counted. A bisection's probes
 * have few.
 * @param {Counts} counts
 * @param {number[]} revisions
 */
function widestEnds({ cases }, revisions) {
  const sizes = revisions.map((revision) => cases.filter((it) => it.at[revision]).length);
  const second = sizes.toSorted((a, b) => b - a)[1] ?? 0;
  const wide = revisions.filter((_, index) => 2 * sizes[index] > second);
  return [wide[0], wide[wide.length - 1]];
}

/**
 * @param {Counts} counts
 * @param {number} from
 * @param {number} to
 */
function comparableCases({ cases }, from, to) {
  return cases.flatMap(({ name, tallies, at }) => {
    const [old, now] = [at[from], at[to]];
    return old && now && old[1] === now[1]
      ? [{ name, old: tallies[old[0]], now: tallies[now[0]] }]
      : [];
  });
}

/**
 * @param {Counts} counts
 * @param {number} from
 * @param {number} to
 */
function passTotals(counts, from, to) {
  /** @type {Map<number, PassTotal>} */
  const totals = new Map();
  for (const { name, old, now } of comparableCases(counts, from, to)) {
    const earlier = old === now ? null : new Map(old.map((entry) => [entry[0], entry]));
    now.forEach((entry, place) => {
      const [pass, before] = [entry[0], earlier ? earlier.get(entry[0]) : entry];
      if (!before) return;
      const total = totals.get(pass) ?? {
        after: [0, 0],
        change: [0, 0],
        moved: [],
        order: 0,
        cases: 0,
      };
      totals.set(pass, total);
      total.after = [total.after[0] + before[1], total.after[1] + entry[1]];
      total.change = [total.change[0] + before[2], total.change[1] + entry[2]];
      total.order += ((place + 1) / now.length - total.order) / ++total.cases;
      if (before[1] !== entry[1]) total.moved.push({ name, from: before[1], to: entry[1] });
    });
  }
  return totals;
}

class CountTable {
  /**
   * @param {Counts} counts
   * @param {string} target
   * @param {number[]} revisions
   * @param {[from: number, to: number]} ends
   */
  constructor(counts, target, revisions, [from, to]) {
    this.counts = counts;
    this.target = target;
    this.revisions = revisions;
    this.from = from;
    this.to = to;
    this.history = revisions.map((revision) => passTotals(counts, from, revision));
    this.totals = [...this.history[revisions.indexOf(to)]].sort(
      ([, a], [, b]) => a.order - b.order,
    );
  }

  summary() {
    const { counts, from, to } = this;
    const compared = comparableCases(counts, from, to);
    const growth = compared.map(({ old, now }) => now[now.length - 1][1] - old[old.length - 1][1]);
    const [helped, hurt] = [-1, 1].map((sign) => growth.filter((it) => it * sign > 0).length);
    const all = report.rows.filter((row) => row.target === this.target).length;
    const passesAt = (/** @type {"old" | "now"} */ side) =>
      new Set(
        [...new Set(compared.map((it) => it[side]))].flatMap((tally) =>
          tally.map(([pass]) => pass),
        ),
      );
    const [old, now] = [passesAt("old"), passesAt("now")];
    /** @type {(ours: Set<number>, theirs: Set<number>) => string} */
    const only = (ours, theirs) =>
      counts.passes.filter((_, pass) => ours.has(pass) && !theirs.has(pass)).join(", ");
    return facts([
      [
        "After the last pass",
        el(
          "b",
          "",
          `${figure(helped)} helped, ${figure(hurt)} hurt, of ${count(compared.length, "case")}`,
        ),
      ],
      [
        "Left out",
        all > compared.length &&
          `${count(all - compared.length, "case")} with no whole trace at both revisions, or edited between them`,
      ],
      ["Own effect changed most", this.mostChanged()],
      [`Only at ${labelOf(from)}`, only(old, now)],
      [`Only at ${labelOf(to)}`, only(now, old)],
    ]);
  }

  /** A change carries over to every later pass. These are the few that act differently. */
  mostChanged() {
    const size = (/** @type {PassTotal} */ { change }) => Math.abs(change[1] - change[0]);
    const changed = this.totals.filter(([, total]) => size(total) > 0);
    changed.sort(([, a], [, b]) => size(b) - size(a));
    return changed
      .slice(0, MOST_PASSES_NAMED)
      .map(([pass, { change }]) =>
        el(
          "div",
          "",
          el("code", "", this.counts.passes[pass]),
          " ",
          change.map(signed).join(" → "),
        ),
      );
  }

  /** @param {{q: string | null, all: boolean}} filter With nothing changed, all are listed. */
  draw({ q, all }) {
    const matches = matcher(q ?? "");
    const named = this.totals.filter(([pass]) => matches(this.counts.passes[pass]));
    const changed = named.filter(
      ([, { moved, change }]) => moved.length || change[0] !== change[1],
    );
    const totals = all || changed.length === 0 ? named : changed;
    if (totals.length === 0) return empty("No pass matches.");
    /** @type {(text: string, title: string) => HTMLElement} */
    const number = (text, title) => el("th", { scope: "col", class: "number", title }, text);
    const after = "Instructions after the pass's last run, summed over functions and cases";
    const headings = [
      "Pass",
      `Over ${count(this.revisions.length, "revision")}`,
      number(labelOf(this.from), after),
      number(labelOf(this.to), after),
      number("Change", "Of the instructions after the pass"),
      number("Helped", "Cases with fewer instructions after the pass"),
      number("Hurt", "Cases with more instructions after the pass"),
      number("The pass's own effect", "What all its runs added or removed, at each revision"),
    ];
    return pagedTable(
      "counts",
      headings,
      totals,
      ([pass, total]) => this.passRow(pass, total),
      300,
    );
  }

  /**
   * @param {number} pass
   * @param {PassTotal} total
   */
  passRow(pass, { after, change, moved }) {
    const name = this.counts.passes[pass];
    const helped = moved.filter(({ from, to }) => to < from).length;
    const hurt = moved.length - helped;
    const cases = el("tr", "cases");
    const unfold = button(name, () => {
      if (cases.isConnected) cases.remove();
      else row.after(fill(cases, [el("td", { colspan: 8 }, this.movedCases(name, moved))]));
      unfold.ariaExpanded = String(cases.isConnected);
    });
    unfold.ariaExpanded = "false";
    const isOwn = change[0] !== change[1];
    const row = el(
      "tr",
      moved.length || isOwn ? "" : "quiet",
      el("th", { scope: "row" }, moved.length ? unfold : name),
      el("td", "", this.sparkline(pass)),
      after.map((sum) => el("td", "number", figure(sum))),
      el("td", "number", growthText(after[0], after[1])),
      el("td", "number helped", helped > 0 && `▼ ${figure(helped)}`),
      el("td", "number hurt", hurt > 0 && `▲ ${figure(hurt)}`),
      el("td", "number", isOwn ? el("b", "", change.map(signed).join(" → ")) : signed(change[0])),
    );
    return row;
  }

  /**
   * @param {string} pass
   * @param {PassTotal["moved"]} moved
   */
  movedCases(pass, moved) {
    const link = { rev: idOf(this.to), against: idOf(this.from), pass };
    const draw = (/** @type {PassTotal["moved"][0]} */ { name, from, to }) => {
      const subject = { case: name, target: this.target };
      const isTraced = cellAt(rowOf(subject)?.cells ?? [], link.rev)?.traced;
      const cells = [figure(from), figure(to), growthText(from, to)].map((it) =>
        el("td", "number", it),
      );
      return el(
        "tr",
        "",
        el("td", "", isTraced ? linkTo("passes", subject, link, name) : name),
        cells,
      );
    };
    const mostHurtFirst = moved.toSorted((a, b) => b.to - b.from - (a.to - a.from));
    const numbers = [labelOf(this.from), labelOf(this.to), "Change"].map((it) =>
      el("th", "number", it),
    );
    return pagedTable("moved", ["Case", ...numbers], mostHurtFirst, draw, 20);
  }

  /**
   * Each point is relative to `from`, over the cases that both revisions have.
   * @param {number} pass
   */
  sparkline(pass) {
    const [width, middle] = [160, 10];
    const points = this.history.flatMap((totals, place) => {
      const after = totals.get(pass)?.after;
      return after ? [{ place, growth: (after[1] - after[0]) / Math.max(after[0], 1) }] : [];
    });
    const largest = Math.max(0.01, ...points.map(({ growth }) => Math.abs(growth)));
    const spots = points.map(({ place, growth }) => {
      const x = 3 + ((width - 6) * place) / Math.max(this.revisions.length - 1, 1);
      return `${x},${middle - ((middle - 3) * growth) / largest}`;
    });
    const chart = document.createElementNS(SVG, "svg");
    chart.setAttribute("viewBox", `0 0 ${width} ${2 * middle}`);
    chart.role = "img";
    const told = points.map(
      ({ place, growth }) => `${labelOf(this.revisions[place])}: ${percent(growth)}`,
    );
    chart.appendChild(document.createElementNS(SVG, "title")).textContent = told.join("\n");
    for (const outline of [`M${spots.join("L")}`, `M${spots.join("h0M")}h0`]) {
      chart.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", outline);
    }
    return chart;
  }
}

/**
 * @param {number} from
 * @param {number} to
 */
function growthText(from, to) {
  const share = from > 0 ? ` (${percent((to - from) / from)})` : "";
  return from !== to && el("span", to > from ? "hurt" : "helped", signed(to - from), share);
}

/** @param {number} share */
function percent(share) {
  return `${signed(Math.round(share * 1000) / 10)}%`;
}
