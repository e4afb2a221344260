// Start-up, and what the tabs share.

/** @type {Summary} */
let summary;

// selectLine selects a line, with the body of the op that starts there. A second time clears the selection.
/** @type {(line: number, asker?: Asker) => void} */
function selectLine(line, asker) {
  if (selection.from === line) selection.set(0, 0, asker);
  else selection.set(line, summary.extents[line] ?? line, asker);
}

/** @param {string} id */
function openView(id) {
  const chosen = views.find((view) => view.id === id) ?? views[0];
  for (const view of views) {
    view.panel.hidden = view !== chosen;
    view.tab.ariaSelected = String(view === chosen);
  }
  chosen.filled ??= Promise.resolve(chosen.fill(chosen.panel, summary));
  history.replaceState(null, "", "#" + chosen.id);
}

/** @param {View} view */
function addTab(view) {
  const badge = el("span.count");
  view.tab = Object.assign(button("", () => openView(view.id), view.title, badge), { role: "tab", id: "tab-" + view.id });
  view.panel = Object.assign(el("section.panel"), { role: "tabpanel", id: "panel-" + view.id });
  byID("tabs").append(view.tab);
  byID("right").append(view.panel);
  if (!view.wanted) return;
  selection.watch(() => {
    const notes = summary.notes.filter((note) => view.wanted(note.topic) && (!selection.from || isSelected(note)));
    badge.textContent = String(notes.length);
    badge.classList.toggle("selected", selection.from > 0 && notes.length > 0);
  });
}

function describeSelection() {
  const { from, to } = selection;
  byID("selection").textContent = !from ? "Select a line to follow it through the compiler" : from === to ? `Following line ${from}` : `Following lines ${from} to ${to}`;
  byID("clear").hidden = !from;
}

async function addSource() {
  const source = new Listing(await load(summary.source), mlirSyntax, { isSource: true });
  byID("source").append(source.element);
  source.scroller.onkeydown = (event) => {
    const line = { ArrowDown: selection.from + 1, ArrowUp: selection.from - 1 }[event.key];
    if (!(line >= 1 && line <= source.rows.length)) return;
    event.preventDefault();
    selectLine(line);
  };
}

function addControls() {
  const root = document.documentElement;
  byID("theme").onclick = () => {
    const current = root.style.colorScheme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
    root.style.colorScheme = current === "dark" ? "light" : "dark";
  };
  byID("fold-source").onclick = () => {
    byID("source").hidden = !byID("source").hidden;
    byID("fold-source").ariaPressed = String(!byID("source").hidden);
  };
  byID("clear").onclick = () => selection.set(0, 0);
  addEventListener("keydown", (event) => event.key === "Escape" && selection.set(0, 0));
  addEventListener("hashchange", () => openView(location.hash.slice(1)));
}

async function start() {
  summary = await load(parts.length);
  document.title = summary.name + " · kiln explain";
  byID("name").textContent = summary.name;
  byID("facts").textContent = [summary.target, ...summary.facts].join(" · ");
  views.forEach(addTab);
  selection.watch(describeSelection);
  addControls();
  openView(location.hash.slice(1));
  await addSource();
}

start().catch((error) => {
  document.body.replaceChildren(el("p.nothing", "This page cannot be shown. It needs a browser from 2024 or later. " + error));
  throw error;
});
