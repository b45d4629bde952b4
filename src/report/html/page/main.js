// Shows the view that the address names, and turns keys into clicks.

/** @type {Map<string, (query: URLSearchParams) => HTMLElement | Promise<HTMLElement>>} */
const VIEWS = new Map(
  Object.entries({
    results: resultsView,
    case: caseView,
    bisections: bisectionsView,
    passes: passesView,
    counts: countsView,
  }),
);

async function showView() {
  const asked = location.hash;
  const [name, query] = (asked.slice(1) || "results").split(/\?(.*)/s);
  const main = fixed("main");
  const focused = document.activeElement?.getAttribute("name");
  main.ariaBusy = "true";
  const view = await (VIEWS.get(name) ?? notInReport)(new URLSearchParams(query));
  // Unpacking takes a moment, in which the reader may have moved on.
  if (location.hash !== asked) return;
  fill(main, [view]).scrollTop = 0;
  main.ariaBusy = "false";
  for (const tab of document.querySelectorAll("header nav a")) {
    tab.ariaCurrent = String(
      tab.getAttribute("data-view") === (name === "case" ? "results" : name),
    );
  }
  [...main.querySelectorAll("select")].find((select) => select.name === focused)?.focus();
  main.querySelector("aside [aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

/** @param {KeyboardEvent} event */
function pressKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target instanceof HTMLInputElement) {
    if (!["Enter", "Escape"].includes(event.key)) return;
    event.target.blur();
  } else if (event.key === "/") {
    fixed("main").querySelector("input")?.focus();
  } else {
    const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
    if (!(control instanceof HTMLElement)) return;
    control.click();
  }
  event.preventDefault();
}

function switchTheme() {
  const { style } = document.documentElement;
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || usual) === "dark" ? "light" : "dark";
}

async function start() {
  await loadReport();
  fixed("#project").textContent = report.project;
  document.title = `${report.project ?? "Results"} · passwatch`;
  fixed("#theme").addEventListener("click", switchTheme);
  fixed("#keys").addEventListener("click", () => document.querySelector("dialog")?.showModal());
  addEventListener("keydown", pressKey);
  addEventListener("hashchange", showView);
  await showView();
}

addEventListener("unhandledrejection", ({ reason }) => {
  const cure = "The file may be damaged, or the browser older than 2024.";
  fill(fixed("main"), [empty(`This view cannot be shown: ${reason}. ${cure}`)]).ariaBusy = "false";
});
start();
