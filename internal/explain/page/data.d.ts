// The page's data, as the Go types of the same names write it.

type PartID = number;

/** The rows from the first up to, but not including, the second. */
type Span = [number, number];

interface Summary {
  name: string;
  target: string;
  facts: string[];
  codeBytes: number;
  source: PartID;
  extents: Record<number, number>;
  stages: Stage[];
  notes: Note[];
  noteCounts: Record<string, number>;
  assembly: PartID;
  registers: PartID;
  loops: Loop[];
  spills: number;
}

interface Stage {
  name: string;
  summary: string;
  seconds: number;
  ops?: number;
  ir?: PartID;
  view?: string;
}

interface Note {
  topic: string;
  stage: number;
  lines: number[];
  text: string;
  reasons?: string[];
  outline?: string[];
  work?: number;
}

interface Loop {
  label: string;
  line: number;
  depth: number;
  instructions: number;
  arithmetic: number;
  spills: number;
  assembly: Span;
  registers: Span;
}

/** A listing. Only that of the registers, a chart, has values. */
interface Rows {
  rows: string[] | null;
  origins: number[] | null;
  kinds: string;
  omitted: number;
  values?: LiveValue[];
}

interface LiveValue {
  index: number;
  class: number;
  live: [first: number, last: number][];
  uses: number[];
  reloads?: number[];
  register: number;
  spilled?: boolean;
  /** The viewer adds this. */
  story?: string;
}
