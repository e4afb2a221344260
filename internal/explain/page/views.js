// The tabs. Each view fills its panel from the summary when it is first opened.

/** @typedef {(panel: HTMLElement, summary: Summary) => void | Promise<void>} Fill */
/** @typedef {(topic: string) => boolean} TopicTest */

/**
 * @typedef {object} View
 * @property {string} id
 * @property {string} title
 * @property {Fill} fill
 * @property {TopicTest} [wanted] Which notes it shows.
 * @property {HTMLElement} [tab]
 * @property {HTMLElement} [panel]
 * @property {Promise<void>} [filled]
 */

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 1e-3) return Math.round(seconds * 1e6) + " µs";
  return seconds < 1 ? (seconds * 1e3).toFixed(seconds < 0.1 ? 1 : 0) + " ms" : seconds.toFixed(2) + " s";
}

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
/** @param {Stage} stage */
const isFolded = (stage) => !stage.ir && !stage.view;

/** @param {number} share */
function meter(share) {
  const filled = el("span");
  filled.style.width = 100 * share + "%";
  return el("span.meter", filled);
}

// runs gathers the stages into lists: one that changed the IR, or all in a row that did not.
/** @param {Stage[]} stages */
function runs(stages) {
  /** @type {Stage[][]} */
  const lists = [];
  for (const stage of stages) {
    if (isFolded(stage) && isFolded(lists.at(-1)[0])) lists.at(-1).push(stage);
    else lists.push([stage]);
  }
  return lists;
}

/** @type {Fill} */
function overviewView(panel, summary) {
  /** @type {(view: string, number: string, caption: string) => HTMLElement} */
  const figure = (view, number, caption) => button(".figure", () => openView(view), el("b", number), caption);
  /** @type {(view: string, n: number | undefined, one: string, many: string) => HTMLElement} */
  const tally = (view, n = 0, one, many) => figure(view, grouped(n), n === 1 ? one : many);
  const longest = Math.max(...summary.stages.map((stage) => stage.seconds), 1e-9);
  /** @param {Stage} stage */
  const stageRow = (stage) => el("tr" + (isFolded(stage) ? ".quiet" : ""),
    el("td", isFolded(stage) ? stage.name : button(".link", () => openStage(stage), stage.name)),
    el("td.about", isFolded(stage) ? "Changed nothing." : stage.summary),
    el("td.number", stage.ir && grouped(stage.ops)),
    el("td.number", duration(stage.seconds)),
    el("td", meter(stage.seconds / longest)));
  const idle = summary.stages.filter(isFolded).length;
  const table = el("table.stages",
    el("tr", el("th", "Stage"), el("th", "What it does"), el("th.number", "Ops"), el("th.number", "Time"), el("th")),
    ...summary.stages.map(stageRow));
  panel.append(el(".prose",
    el("h2", "From text to machine code"),
    el("p", "Kiln rewrites the program in small steps, each of which keeps its meaning. Select a line of the source, and every tab marks what became of it."),
    el(".figures",
      figure("passes", duration(sum(summary.stages.map((stage) => stage.seconds))), "to compile"),
      tally("schedule", summary.noteCounts.schedule, "nest scheduled", "nests scheduled"),
      tally("scalar", summary.noteCounts.scalar, "scalar loop", "scalar loops"),
      tally("copies", summary.noteCounts.copy, "copy", "copies"),
      tally("registers", summary.spills, "value spilled", "values spilled"),
      figure("assembly", grouped(summary.codeBytes), "bytes of code")),
    table,
    idle && el("p", button("", () => table.classList.toggle("all"), `Show or hide the ${count(idle, "pass", "passes")} that changed nothing`))));
}

/** @typedef {HTMLElement & {stage: Stage, chip: HTMLElement, earlier?: Column, loading?: Promise<void>}} Column */

// stageColumns holds the element of each stage in the tab of passes.
/** @type {Map<Stage, Column>} */
const stageColumns = new Map();

/** @param {Stage} stage */
function openStage(stage) {
  openView(stage.view ?? "passes");
  const column = stageColumns.get(stage);
  if (column) column.parentElement.scrollLeft = (column.earlier ?? column).offsetLeft;
}

/** @type {Fill} */
function passesView(panel, summary) {
  const columns = el(".columns"), chips = el(".chips");
  const observer = new IntersectionObserver((entries) => {
    for (const { target, intersectionRatio } of entries) {
      const column = /** @type {Column} */ (target);
      column.chip.classList.toggle("shown", intersectionRatio > 0.5);
      if (intersectionRatio > 0) column.loading ??= load(column.stage.ir).then((data) => column.append(new Listing(data, mlirSyntax).element));
    }
  }, { root: columns, threshold: [0, 0.01, 0.5] });

  /** @type {Column} */
  let previous;
  for (const run of runs(summary.stages.filter((stage) => !stage.view))) {
    const stage = run[0];
    if (isFolded(stage)) {
      columns.append(el(".folded", "unchanged by " + run.map((s) => s.name).join(", ")));
      continue;
    }
    const chip = button(".chip", () => openStage(stage), stage.name);
    const heading = el(".title", el("h3", stage.name), el("span", `${count(stage.ops, "op")} · ${duration(stage.seconds)}`), el("p", stage.summary));
    heading.title = stage.summary;
    previous = Object.assign(el("section.column", heading), { stage, chip, earlier: previous });
    stageColumns.set(stage, previous);
    chips.append(chip);
    columns.append(previous);
    observer.observe(previous);
  }
  panel.append(el(".intro", chips, el("p", "Choose a pass to see the program before and after it. The margin gives each op's source line, and ", el("span.key.changed"), "marks what is new.")), columns);
}

// notesView returns a view of the notes whose topics pass a test.
/** @type {(wanted: TopicTest, title: string, introduction: string, nothing: string) => Fill} */
function notesView(wanted, title, introduction, nothing) {
  return async (panel, summary) => {
    const source = await load(summary.source), notes = summary.notes.filter((note) => wanted(note.topic));
    const work = sum(notes.map((note) => note.work ?? 0));
    // Schedules come by cost, and the rest in the order of the source. A profile is in order already.
    if (!wanted("profile")) notes.sort((a, b) => (b.work ?? 0) - (a.work ?? 0) || a.lines[0] - b.lines[0]);
    const cards = notes.map((note) => noteCard(note, summary, source, work));
    const omitted = sum(Object.entries(summary.noteCounts).map(([topic, n]) => (wanted(topic) ? n : 0))) - notes.length;
    const prose = el(".prose", el("h2", title), el("p", introduction), ...cards,
      !cards.length && el("p.nothing", nothing), omitted && el("p.omitted", `${count(omitted, "more note")} left out, to keep the page small.`));
    panel.append(prose);

    /** @type {HTMLElement} */
    let wantedCard;
    const catchUp = () => {
      if (!wantedCard || !prose.clientHeight) return;
      wantedCard.scrollIntoView({ block: "nearest" });
      wantedCard = undefined;
    };
    new ResizeObserver(catchUp).observe(prose);
    selection.watch((asker) => {
      cards.forEach((card, i) => card.classList.toggle("selected", isSelected(notes[i])));
      if (!cards.some((card) => card === asker)) wantedCard = cards[notes.findIndex(isSelected)];
      catchUp();
    });
  };
}

/** @param {Note} note */
const isSelected = (note) => note.lines.some((line) => selection.has(line));

/** @type {(note: Note, summary: Summary, source: Rows, totalWork: number) => HTMLElement} */
function noteCard(note, summary, source, totalWork) {
  const line = note.lines[0], card = el("article.note");
  const share = note.work / totalWork;
  card.append(
    el(".where",
      line && button(".link", () => selectLine(line, card), "line " + line),
      el("code", source.rows?.[line - 1]?.trim()),
      note.topic !== "profile" && el("span.pass", summary.stages[note.stage].name)),
    el(".says", el("p", note.text[0].toUpperCase() + note.text.slice(1) + "."),
      share && el("span.share", `${share < 0.01 ? "under 1" : Math.round(100 * share)}% of the estimated time`, meter(share))));
  if (note.outline) {
    card.append(el(".plan",
      el("pre", ...note.outline.flatMap((row) => [...coloured(row, mlirSyntax), "\n"])),
      el("ul", ...(note.reasons ?? []).map((reason) => el("li", reason.replace(/\bloop (\d+)/g, "loop d$1"))))));
  }
  return card;
}

// loopListing returns a listing with the innermost loops marked, and a menu of them. Key names the loops' rows in it.
/** @param {Rows} data @param {Summary} summary @param {"assembly" | "registers"} key @param {Decorator} [decorate] */
function loopListing(data, summary, key, decorate) {
  const loops = summary.loops.filter((loop) => loop[key][0] < (data.rows?.length ?? 0));
  const inOrder = loops.toSorted((a, b) => a[key][0] - b[key][0]), hottest = summary.loops[0];
  /** @param {Loop} loop */
  const describe = (loop) => [count(loop.instructions, "instruction"), `${loop.arithmetic} of them vector or float arithmetic`,
    loop.spills ? `${loop.spills} for spills` : "no spills"].join(", ");
  const menu = document.createElement("select");
  menu.append(...loops.map((loop) => el("option", `${loop === hottest ? "Hot loop" : "Loop"} ${loop.label}, from line ${loop.line}`)));
  Object.assign(menu, { ariaLabel: "Go to a loop", hidden: !loops.length, onchange: () => listing.reveal(loops[menu.selectedIndex][key][0]) });

  const listing = new Listing(data, assemblySyntax, {
    decorate(element, row) {
      decorate?.(element, row);
      const loop = lastAtOrBefore(inOrder, row, (l) => l[key][0]);
      if (!loop || row >= loop[key][1]) return;
      element.classList.add(loop === hottest ? "hot" : "looped");
      if (row === loop[key][0]) element.append(el("span.badge", (loop === hottest ? "hot loop" : "loop") + (key === "assembly" ? ": " + describe(loop) : "")));
    },
    // Of all that a line became, its hottest loop is the most interesting.
    prefer() {
      const index = selection.from ? loops.findIndex((loop) => data.origins.slice(...loop[key]).some((line) => selection.has(line))) : 0;
      if (index >= 0) menu.selectedIndex = index;
      return loops[index]?.[key][0];
    },
  });
  return { menu, element: listing.element };
}

/** @param {...[kind: string, meaning: string]} entries */
const legend = (...entries) => el("p.legend", ...entries.map(([kind, meaning]) => el("span", el("span.key." + kind), meaning)));

/** @type {(panel: HTMLElement, summary: Summary) => Promise<void>} */
async function registersView(panel, summary) {
  const data = await load(summary.registers), chart = new RangeChart(data.values);
  const { menu, element } = loopListing(data, summary, "registers", (row, i) => row.firstChild.after(chart.draw(i)));
  element.classList.add("ranges");
  panel.append(el(".intro",
    el("p", "The instructions before they have registers. Each bar is one value, from where it is made to where it is last read. " +
      "Where more bars overlap than there are registers, some values are spilled to the stack. Point at a bar for its story.",
      chart.hidden && ` There is no room to draw ${count(chart.hidden, "value")}.`),
    el(".controls", menu, legend(["general", "integer or pointer"], ["vector", "vector or float"], ["spilled", "spilled"],
      ["remade", "constant"], ["read", "read"], ["reloaded", "reloaded or made"]))), element);
}

/** @type {(panel: HTMLElement, summary: Summary) => Promise<void>} */
async function assemblyView(panel, summary) {
  const { menu, element } = loopListing(await load(summary.assembly), summary, "assembly");
  panel.append(el(".intro",
    el("p", "What the processor runs. The hot loop is an estimate, not a measurement: the deepest loop of the op that is expected to take longest."),
    el(".controls", menu, legend(["hot", "hot loop"], ["looped", "other innermost loops"], ["spilled", "spill or reload"]))), element);
}

/** @type {(id: string, title: string, wanted: TopicTest, ...texts: [string, string, string]) => View} */
const notesTab = (id, title, wanted, ...texts) => ({ id, title, wanted, fill: notesView(wanted, ...texts) });

/** @type {View[]} */
const views = [
  { id: "overview", title: "Overview", fill: overviewView },
  { id: "passes", title: "Passes", fill: passesView },
  notesTab("fusion", "Fusion", (topic) => topic === "fusion", "What is computed together",
    "Ops that share their loops hand values to each other in registers or in the cache, not through main memory.",
    "There was nothing to fuse."),
  notesTab("copies", "Copies", (topic) => topic === "copy", "Each copy, and why",
    "A tensor is a value and never changes, but memory does. Kiln updates a tensor's buffer in place wherever nothing can tell, and copies it otherwise. Copies that pack an operand are part of its schedule.",
    "No buffer is copied on the way from tensors to memory."),
  notesTab("scalar", "Scalar", (topic) => topic === "scalar", "What stays scalar, and why",
    "A scalar loop computes one element at a time, where a vector loop computes a register full. The tails of vector loops are not listed, nor are loops that run only when buffers overlap or a check fails.",
    "No loop stays scalar."),
  notesTab("schedule", "Schedule", (topic) => !["fusion", "copy", "scalar", "profile"].includes(topic), "How each nest of loops runs",
    "A schedule cuts loops into blocks that fit the caches, and those into tiles that fit the registers. Loops are named d0, d1 and so on, reductions last. The costliest nest comes first.",
    "Nothing was scheduled: the program's loops run as they were written."),
  notesTab("profile", "Profile", (topic) => topic === "profile", "Where the time goes",
    "Each fused op was measured in calls on this machine. The slowest comes first.",
    "Nothing was measured. Write the page with --profile for that."),
  { id: "registers", title: "Registers", fill: registersView },
  { id: "assembly", title: "Assembly", fill: assemblyView },
];
