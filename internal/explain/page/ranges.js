// The live ranges, drawn as bars beside the instructions.

const registerFiles = ["general", "vector", "mask"];

// lastAtOrBefore returns the last item of a sorted list whose key is at most limit.
/** @type {<T>(list: T[], limit: number, key?: (item: T) => number) => T} */
function lastAtOrBefore(list, limit, key = Number) {
  let low = 0, high = list.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (key(list[middle]) <= limit) low = middle + 1;
    else high = middle;
  }
  return list[low - 1];
}

// A RangeChart lays values out in lanes, a group of lanes for each register file.
// Spilled values have a group of thin lanes, so that they cannot crowd out the rest.
class RangeChart {
  /** @param {LiveValue[]} values */
  constructor(values) {
    /** @type {Array<{lanes: LiveValue[][], most: number, width: number}>} */
    this.groups = [{ lanes: [], most: 80, width: 3 }];
    for (let i = 0; i < registerFiles.length; i++) this.groups.push({ lanes: [], most: 40, width: 7 });
    this.hidden = 0;
    for (const value of values.toSorted((a, b) => a.live[0][0] - b.live[0][0])) this.place(value);
    this.groups = this.groups.filter(({ lanes }) => lanes.length);
  }

  /** @param {LiveValue} value */
  place(value) {
    const { lanes, most } = this.groups[value.spilled ? 0 : 1 + value.class], first = value.live[0][0];
    const lane = lanes.find((values) => values.at(-1).live.at(-1)[1] <= first && values.at(-1).live[0][0] < first);
    if (lane) lane.push(value);
    else if (lanes.length < most) lanes.push([value]);
    else this.hidden++;
  }

  // draw returns the slice of the chart at one row.
  /** @param {number} row */
  draw(row) {
    return el("span.chart", ...this.groups.map(({ lanes, width }) => {
      const group = el("span.lanes");
      group.style.width = lanes.length * width + "px";
      lanes.forEach((values, lane) => {
        // A value may start in the row where the one before it in the lane ends.
        for (const value of new Set([row - 1, row].map((r) => lastAtOrBefore(values, r, (v) => v.live[0][0])))) {
          const bar = value && drawBar(value, row);
          if (!bar) continue;
          bar.style.left = lane * width + "px";
          group.append(bar);
        }
      });
      return group;
    }));
  }
}

/** @type {(value: LiveValue, row: number) => HTMLElement | null} */
function drawBar(value, row) {
  const range = lastAtOrBefore(value.live, row, (r) => r[0]);
  if (!range || range[1] < row) return null;
  const bar = el("i." + (value.spilled ? "spilled" : value.register < 0 ? "remade" : registerFiles[value.class]));
  const read = lastAtOrBefore(value.uses, row) === row;
  bar.classList.toggle("starts", row === value.live[0][0] && value.register >= 0);
  bar.classList.toggle("ends", row === range[1] && read);
  bar.classList.toggle("read", read);
  bar.classList.toggle("reloaded", lastAtOrBefore(value.reloads ?? [], row) === row);
  bar.title = value.story ??= story(value);
  return bar;
}

/** @param {LiveValue} value */
function story(value) {
  const reloads = value.reloads?.length ?? 0;
  return [
    `%${value.index}`,
    value.register >= 0 && `starts in ${registerFiles[value.class]} register ${value.register}`,
    `read by ${count(value.uses.length, "instruction")}`,
    value.spilled && `spilled, and reloaded in ${count(reloads, "place")}`,
    !value.spilled && value.register < 0 && "a constant, made afresh where it is wanted",
  ].filter(Boolean).join(" · ");
}
