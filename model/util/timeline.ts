// The picture of a roll, for `baton history` and the benchmark.

const [WIDTH, MARGIN, TOP, PLOT_HEIGHT] = [900, 20, 40, 400];
const COLOURS = { boot: "#3b82f6", drain: "#f59e0b", delete: "#dc2626" };

/** From and to, in epoch milliseconds. Without both, its row is left empty. */
export type Span = readonly [number | undefined, number | undefined];

/** A row for each node: its replacement's boot, then its own drain and deletion. Gaps are waiting. */
export function drawTimeline(
  startedAt: number,
  endedAt: number,
  rows: Readonly<Record<keyof typeof COLOURS, readonly Span[]>>,
  marks: Readonly<Record<string, number>> = {},
): string {
  const seconds = Math.max(1, (endedAt - startedAt) / 1000);
  const xOf = (time: number): string =>
    (MARGIN + ((time - startedAt) / 1000 / seconds) * (WIDTH - 2 * MARGIN)).toFixed(1);
  const pitch = PLOT_HEIGHT / Math.max(1, ...Object.values(rows).map(({ length }) => length));
  const bottom = TOP + PLOT_HEIGHT;

  const bars = (colour: string, spans: readonly Span[]): string => {
    const strokes = spans.map(([from, to], row) =>
      from && to ? `M${xOf(from)} ${(TOP + (row + 0.5) * pitch).toFixed(1)}H${xOf(to)}` : "",
    );
    return `<path stroke="${colour}" stroke-width="${(pitch * 0.8).toFixed(2)}" d="${strokes.join("")}"/>`;
  };
  const mark = (second: number, label: string, y: number, stroke: string): string => {
    const x = xOf(startedAt + second * 1000);
    return `<path stroke="${stroke}" d="M${x} ${TOP}V${bottom}"/><text x="${x}" y="${y}" text-anchor="middle">${label}</text>`;
  };
  const [unit, length, least] = seconds > 1200 ? (["min", 60, 300] as const) : (["s", 1, 30] as const);
  const step = least * Math.ceil(seconds / 10 / least);
  const ticks = Array.from({ length: Math.floor(seconds / step) + 1 }, (_, index) => index * step);
  const kinds = Object.entries(COLOURS) as [keyof typeof COLOURS, string][];

  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 30}" font-family="sans-serif" font-size="13">`,
    `<rect width="100%" height="100%" fill="white"/>`,
    ...ticks.map((second) => mark(second, `${second / length} ${unit}`, bottom + 18, "#ddd")),
    ...kinds.map(
      ([name, colour], index) => `<text x="${MARGIN + index * 70}" y="20" fill="${colour}">■ ${name}</text>`,
    ),
    ...kinds.map(([name, colour]) => bars(colour, rows[name])),
    ...Object.entries(marks).map(([label, second]) => mark(second, label, TOP - 6, "black")),
    "</svg>\n",
  ].join("\n");
}
