"use strict";
// The page's data, the selection, and the pane that shows rows of code.

/** @typedef {Node | string | false | 0 | null | undefined} Child What counts as false is left out. */
/** @typedef {Listing | HTMLElement} Asker The pane or the card in which a line was selected. */

// el makes an element. Strings among the children become text nodes, never markup.
/** @type {(spec: string, ...children: Child[]) => HTMLElement} */
function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @type {(spec: string, action: () => void, ...children: Child[]) => HTMLElement} */
function button(spec, action, ...children) {
  return Object.assign(el("button" + spec, ...children), { onclick: action });
}

/** @type {(id: string) => HTMLElement} */
const byID = (id) => document.getElementById(id);
const grouped = new Intl.NumberFormat("en").format;
/** @type {(n: number, one: string, many?: string) => string} */
const count = (n, one, many = one + "s") => `${grouped(n)} ${n === 1 ? one : many}`;

const parts = document.querySelectorAll("script.part");
/** @type {Map<PartID, Promise<Summary & Rows>>} */
const unpacked = new Map();

// load returns a promise of one part of the data, which the caller knows to be the summary or some rows.
/** @param {PartID} id */
function load(id) {
  if (!unpacked.has(id)) {
    const text = atob(parts[id - 1].textContent), bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    unpacked.set(id, new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json());
  }
  return unpacked.get(id);
}

// The selection is a range of source lines. Line 0, an unknown origin, is never in it.
const selection = {
  from: 0,
  to: 0,
  /** @type {((asker?: Asker) => void)[]} */
  listeners: [],
  /** @param {number} line */
  has(line) { return line > 0 && line >= this.from && line <= this.to; },
  // set tells the listeners, and which of them asked, so that a pane does not scroll under the pointer.
  /** @param {number} from @param {number} to @param {Asker} [asker] */
  set(from, to, asker) {
    Object.assign(this, { from, to });
    for (const listener of this.listeners) listener(asker);
  },
  /** @param {(asker?: Asker) => void} listener */
  watch(listener) {
    this.listeners.push(listener);
    listener();
  },
};

// A syntax is a pattern, each of whose named groups is a class in the style sheet.
const mlirSyntax = /(?<comment>\/\/.*)|(?<string>"(?:[^"\\]|\\.)*")|(?<value>[%^][\w.$#-]+)|(?<type>\b(?:tensor|memref|vector)<[^<>]*(?:<[^<>]*>[^<>]*)?>|\b(?:index|[su]?i\d+|b?f\d+)\b(?!\.))|(?<op>(?<![#!@\w])[a-z_]+\.[a-z_][\w.]*|\b(?:return|module|call|for)\b)/g;
const assemblySyntax = /(?<op>(?<=^ {2}|= )[a-z][\w.]*)|(?<value>%\w+|\b[xwvqdsh]\d+\b(?:\.\w+)?)|(?<type>\.L\w+)/g;

/** @type {(text: string, syntax: RegExp) => (string | HTMLElement)[]} */
function coloured(text, syntax) {
  const pieces = [];
  let end = 0;
  for (const match of text.matchAll(syntax)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    pieces.push(text.slice(end, match.index), el("span." + kind, match[0]));
    end = match.index + match[0].length;
  }
  return [...pieces, text.slice(end)];
}

/** @type {Record<string, string>} */
const rowClasses = { "+": "changed", h: "heading", l: "label", s: "spill" };
const chunkRows = 64, rowHeight = 19;

/** @typedef {HTMLElement & {first: number, end: number}} Chunk */
/** @typedef {HTMLElement & {row: number}} RowElement */
/** @typedef {(element: HTMLElement, row: number) => void} Decorator */

/**
 * @typedef {object} ListingOptions
 * @property {Decorator} [decorate] May add to a row.
 * @property {() => number} [prefer] Names the row to scroll to.
 * @property {boolean} [isSource]
 */

// A Listing shows rows of code. Only the chunks of rows near the screen exist as elements.
class Listing {
  /** @param {Rows} data @param {RegExp} syntax @param {ListingOptions} options */
  constructor(data, syntax, options = {}) {
    this.rows = data.rows ?? [];
    this.origins = data.origins ?? [];
    this.kinds = data.kinds;
    this.syntax = syntax;
    this.options = options;
    this.scroller = Object.assign(el(".code"), { tabIndex: 0 });
    this.scroller.onclick = (event) => this.click(event);
    this.status = el("span");
    this.stepper = el(".stepper", this.status, button("", () => this.step(-1), "Previous"), button("", () => this.step(1), "Next"));
    this.element = el(".listing", this.scroller, this.stepper);

    const observer = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) {
        const chunk = /** @type {Chunk} */ (target);
        if (isIntersecting) this.fill(chunk);
        else this.empty(chunk);
      }
    }, { root: this.scroller, rootMargin: "800px 0px" });
    /** @type {Chunk[]} */
    this.chunks = [];
    for (let first = 0; first < this.rows.length; first += chunkRows) {
      const chunk = Object.assign(el(".chunk"), { first, end: Math.min(first + chunkRows, this.rows.length) });
      chunk.style.height = (chunk.end - first) * rowHeight + "px";
      this.chunks.push(chunk);
      this.scroller.append(chunk);
      observer.observe(chunk);
    }
    if (data.omitted) this.scroller.append(el("p.omitted", `${count(data.omitted, "more line")} left out, to keep the page small.`));

    // A hidden pane cannot scroll, so it catches up when it gets a size.
    new ResizeObserver(() => this.catchUp()).observe(this.scroller);
    selection.watch((asker) => this.select(asker));
  }

  /** @param {Chunk} chunk */
  fill(chunk) {
    if (!chunk || chunk.firstChild) return;
    for (let row = chunk.first; row < chunk.end; row++) chunk.append(this.draw(row));
    chunk.style.height = "";
  }

  /** @param {Chunk} chunk */
  empty(chunk) {
    if (!chunk.firstChild || !chunk.offsetHeight) return;
    const inner = chunk.getBoundingClientRect(), outer = this.scroller.getBoundingClientRect();
    if (inner.bottom > outer.top - 700 && inner.top < outer.bottom + 700) return;
    chunk.style.height = inner.height + "px";
    chunk.replaceChildren();
  }

  /** @param {number} row */
  draw(row) {
    const text = this.rows[row].trimStart(), origin = this.origins[row];
    const indent = this.rows[row].slice(0, this.rows[row].length - text.length).replaceAll("\t", "    ").length;
    const [start, ...rest] = coloured(this.rows[row], this.syntax);
    const code = el("span.text", String(start).trimStart(), ...rest);
    code.style.setProperty("--indent", String(Math.min(indent, 28)));
    const element = Object.assign(el(".row", el("span.origin", origin ? String(origin) : ""), code), { row });
    if (rowClasses[this.kinds[row]]) element.classList.add(rowClasses[this.kinds[row]]);
    element.classList.toggle("selected", selection.has(origin));
    this.options.decorate?.(element, row);
    return element;
  }

  /** @param {MouseEvent} event */
  click(event) {
    const element = /** @type {RowElement} */ (/** @type {Element} */ (event.target).closest(".row"));
    const line = this.origins[element?.row];
    if (!line) return;
    if (event.shiftKey && selection.from) {
      getSelection().removeAllRanges();
      selection.set(Math.min(line, selection.from), Math.max(line, selection.to), this);
    } else if (getSelection().isCollapsed) {
      selectLine(line, this);
    }
  }

  /** @param {Asker} [asker] */
  select(asker) {
    for (const element of this.scroller.querySelectorAll(".row")) {
      element.classList.toggle("selected", selection.has(this.origins[/** @type {RowElement} */ (element).row]));
    }
    // A place is the start of a run of selected rows that is well apart from the last.
    /** @type {number[]} */
    this.places = [];
    /** @type {number[]} */
    const sizes = [];
    let matches = 0, last = -Infinity;
    this.origins.forEach((line, row) => {
      if (!selection.has(line)) return;
      if (row > last + 12) this.places.push(row);
      sizes[this.places.length - 1] = (sizes[this.places.length - 1] ?? 0) + 1;
      matches++;
      last = row;
    });
    this.stepper.hidden = !selection.from || this.options.isSource;
    this.stepper.classList.toggle("single", this.places.length < 2);
    this.status.textContent = matches ? count(matches, "line") + " from the selection" : "Nothing here comes from the selection";
    this.place = sizes.reduce((largest, size, i) => (size > sizes[largest] ? i : largest), 0);
    if (asker !== this) this.reveal(this.options.prefer?.() ?? this.places[this.place]);
  }

  /** @param {number} by */
  step(by) {
    this.place = (this.place + by + this.places.length) % this.places.length;
    this.reveal(this.places[this.place]);
  }

  /** @param {number} row */
  reveal(row) {
    this.wanted = row;
    this.catchUp();
  }

  catchUp() {
    const row = this.wanted, index = Math.floor(row / chunkRows), chunk = this.chunks[index];
    if (!chunk || row >= chunk.end || !this.scroller.clientHeight) return;
    this.wanted = undefined;
    for (const near of [index - 1, index, index + 1]) this.fill(this.chunks[near]);
    const top = chunk.children[row - chunk.first].getBoundingClientRect().top - this.scroller.getBoundingClientRect().top;
    const visible = top >= 0 && top < this.scroller.clientHeight - 2 * rowHeight;
    if (!(visible && this.options.isSource)) this.scroller.scrollTop += top - 3 * rowHeight;
  }
}
