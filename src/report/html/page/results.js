// The first view: what regressed, and then cases by revision for each target.

/** @typedef {{row: Row, good: number, bad: number, cell: Cell, found: Bisection | undefined}} Edge */

/** @param {URLSearchParams} query */
function resultsView(query) {
  const state = { q: query.get("q") ?? "", show: query.get("show") ?? "" };
  const body = el("div", "");
  function draw() {
    const matches = matcher(state.q);
    const isChosen = (/** @type {Row} */ row) =>
      (!state.show || row.standing === state.show) && (!state.q || matches(searchText(row)));
    fill(body, resultSections(report.rows.filter(isChosen)));
  }
  function change(/** @type {Partial<typeof state>} */ values) {
    Object.assign(state, values);
    remember("results", { q: state.q || null, show: state.show || null });
    draw();
  }
  draw();
  const search = searchBox("Filter by case, target or failure", state.q, (q) => change({ q }));
  const chips = standingChips(state.show, (show) => change({ show }));
  const made = new Date(report.made * 1000).toISOString().slice(0, 16).replace("T", " ");
  return el(
    "div",
    "page",
    el("div", "bar", search, chips),
    report.leftOut.map((note) => el("p", "notice", el("b", "", "Left out: "), note)),
    body,
    el("p", "muted", `From the results that were stored by ${made} UTC.`),
  );
}

/** @param {Row} row */
function searchText(row) {
  const failures = [...new Set(row.cells.map((cell) => report.signatures[cell.signature]))];
  return [row.case, row.target, STANDINGS[row.standing], ...failures].join(" ");
}

/**
 * @param {string} chosen
 * @param {(standing: string) => void} change
 */
function standingChips(chosen, change) {
  const chips = [["", "all"], ...Object.entries(STANDINGS)].flatMap(([standing, text]) => {
    const rows = report.rows.filter((row) => !standing || row.standing === standing);
    const chip = button(`${figure(rows.length)} ${text}`, () => {
      for (const other of chips) other.ariaPressed = String(other === chip);
      change(standing);
    });
    chip.ariaPressed = String(standing === chosen);
    return rows.length ? [chip] : [];
  });
  return chips;
}

/** @param {Row[]} rows */
function resultSections(rows) {
  if (report.rows.length === 0)
    return [empty("Nothing is stored yet. ", command("run"), " stores results.")];
  if (rows.length === 0) return [empty("No case matches the filter.")];
  // Targets come in the order of their most pressing rows.
  const targets = [...new Set(rows.map((row) => row.target))];
  const of = (/** @type {string} */ target) => rows.filter((row) => row.target === target);
  return [regressionsSection(rows), legend(), ...targets.map((name) => matrix(name, of(name)))];
}

/** @param {Row[]} rows */
function regressionsSection(rows) {
  const edges = rows.flatMap((row) =>
    row.regressions.map(({ good, bad }) => {
      const found = bisectionsOf(row).find(
        (it) => it.goal !== "fix" && it.culprits.includes(idOf(bad)),
      );
      const cell = /** @type {Cell} */ (row.cells.find((cell) => cell.revision === bad));
      return { row, good, bad, cell, found };
    }),
  );
  const rank = (/** @type {Edge} */ { row, found }) =>
    2 * Object.keys(STANDINGS).indexOf(row.standing) + (found ? 0 : 1);
  edges.sort((a, b) => rank(a) - rank(b));
  if (edges.length === 0) return el("h2", "", "No regression");
  const headings = ["Case", "Target", "Now", "Failure", "Where it came in", "Pass"];
  // One fault on many targets would otherwise push the others out of sight.
  const allButTarget = (/** @type {Edge} */ { row, good, bad, cell, found }) =>
    JSON.stringify([row.case, row.standing, good, bad, cell.signature, found?.passes]);
  const alike = [...Map.groupBy(edges, allButTarget).values()];
  const table = pagedTable("regressions", headings, alike, regressionRow, 14);
  return el("section", "", el("h2", "", count(alike.length, "regression")), table);
}

/** @param {Edge[]} alike */
function regressionRow(alike) {
  const [{ row, good, bad, cell, found }, ...others] = alike;
  const targets = alike.map((edge) => edge.row.target).join(", ");
  const more = others.length > 0 && el("span", "muted", ` and ${others.length} more`);
  const rev = idOf(bad);
  const ends = el("code", "", `${labelOf(good)}..${labelOf(bad)}`);
  const place = found?.culprit ? commitText(found.culprit) : [ends];
  const passes = found?.passes.join(", ");
  const signature = report.signatures[cell.signature];
  return el(
    "tr",
    "",
    el("th", { scope: "row" }, linkTo("case", row, { rev }, row.case)),
    el("td", { title: targets }, row.target, more),
    el("td", "", standingTag(row)),
    el("td", { class: "clip", title: signature }, outcomeMark(cell), " ", signature),
    el(
      "td",
      "clip",
      found ? bisectionLink(found, place) : [...place, el("span", "muted", " not bisected")],
    ),
    el("td", "clip", cell.traced ? linkTo("passes", row, { rev }, passes || "explore") : passes),
  );
}

/**
 * @param {string} target
 * @param {Row[]} rows
 */
function matrix(target, rows) {
  const tested = new Set(rows.flatMap((row) => row.cells.map((cell) => cell.revision)));
  const revisions = [...tested].sort((a, b) => a - b);
  const headings = ["Case", "Now", ...revisions.map(revisionHeading)];
  const table = pagedTable("matrix", headings, rows, (row) => matrixRow(row, revisions));
  const { compiler } = report.revisions[revisions[0]];
  const about = el("small", "", `${compiler}, ${count(rows.length, "case")}`);
  return el("section", "", el("h2", "", target, compileOnlyTag(target), about), table);
}

/** @param {number} revision */
function revisionHeading(revision) {
  const { id, label, subject } = report.revisions[revision];
  const isNamed = label === id || !id.startsWith(label);
  const attributes = {
    scope: "col",
    class: isNamed ? "rev named" : "rev",
    title: subject || label,
  };
  return el("th", attributes, el("span", "", label));
}

/**
 * @param {Row} row
 * @param {number[]} revisions
 */
function matrixRow(row, revisions) {
  const cells = new Map(row.cells.map((cell) => [cell.revision, cell]));
  const draw = (/** @type {number} */ revision) => {
    const cell = cells.get(revision);
    if (!cell) return el("td", "untested");
    const link = linkTo("case", row, { rev: idOf(revision) }, outcomeMark(cell));
    const outcome = `${labelOf(revision)}: ${report.signatures[cell.signature]}`;
    link.title = link.ariaLabel = [outcome, ...caveats(cell)].join("\n");
    // The case's own link leads to all of these, and Tab should get past the table.
    link.tabIndex = -1;
    const isEdge = row.regressions.some(({ bad }) => bad === revision);
    return el("td", isEdge ? "edge" : "", link);
  };
  const name = el("th", { scope: "row", title: row.about }, linkTo("case", row, {}, row.case));
  return el("tr", "", name, el("td", "now", standingTag(row)), revisions.map(draw));
}
