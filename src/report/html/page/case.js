// One case on one target: its history, and the evidence at one revision.

/** @param {URLSearchParams} query */
async function caseView(query) {
  const row = rowOf({ case: query.get("case"), target: query.get("target") });
  if (!row) return notInReport();
  const failing = row.cells.findLast((cell) => cell.kind !== "pass");
  const chosen = cellAt(row.cells, query.get("rev")) ?? failing ?? row.cells[row.cells.length - 1];
  const evidence = (await detailOf(row))?.failures[chosen.revision];
  const others = report.rows.filter((other) => other.case === row.case && other !== row);
  const draw = (/** @type {Cell} */ cell) => historyRow(row, cell, chosen);
  return el(
    "div",
    "page",
    el("h1", "", subjectText(row), standingTag(row), compileOnlyTag(row.target)),
    facts([
      ["About", row.about],
      ["Report", row.report && outsideLink(row.report)],
      ["Known failure", row.known],
      [
        "Bisected to",
        bisectionsOf(row).map((it) => el("div", "", bisectionLink(it, answerText(it)))),
      ],
      ["Other targets", others.flatMap((other) => [linkTo("case", other, {}, other.target), " "])],
    ]),
    el("h2", "", `At ${labelOf(chosen.revision)}`),
    outcomeCard(row, chosen, evidence),
    el("h2", "", "History", el("small", "", "newest first")),
    pagedTable("history", ["Revision", "Date", "Outcome", "Trace"], row.cells.toReversed(), draw),
  );
}

/** @param {string} text */
function outsideLink(text) {
  return /^https?:\/\//.test(text) ? el("a", { href: text, rel: "noreferrer" }, text) : text;
}

/**
 * @param {Row} row
 * @param {Cell} cell
 * @param {string | undefined} evidence
 */
function outcomeCard(row, cell, evidence) {
  const why = row.leftOut
    ? "Its traces and evidence were left out of this page. "
    : "This page has no trace of it. ";
  const trace = cell.traced
    ? linkTo("passes", row, { rev: idOf(cell.revision) }, "Open the passes")
    : [why, showCommand(row, cell.revision), " prints and stores one."];
  return el(
    "div",
    "card",
    el("p", "", outcomeMark(cell), " ", el("b", "", report.signatures[cell.signature])),
    caveats(cell).map((caveat) => el("p", "muted", caveat)),
    evidence && el("pre", "", evidence),
    el("p", "muted", trace),
  );
}

/**
 * @param {Row} row
 * @param {Cell} cell
 * @param {Cell} chosen
 */
function historyRow(row, cell, chosen) {
  const revision = report.revisions[cell.revision];
  const rev = revision.id;
  const date = revision.time !== null && new Date(revision.time * 1000).toJSON()?.slice(0, 10);
  const notes = caveats(cell).map((caveat) => el("span", "muted", ` (${caveat})`));
  return el(
    "tr",
    { "aria-current": cell === chosen },
    el("td", "clip", linkTo("case", row, { rev }, commitText(revision))),
    el("td", "", date),
    el("td", "clip", outcomeMark(cell), " ", report.signatures[cell.signature], notes),
    el("td", "", cell.traced && linkTo("passes", row, { rev }, "passes")),
  );
}
