import type { MachineLife } from "../../hollow/event-log";
import type { Run } from "./cluster";

const [WIDTH, MARGIN, TOP, PLOT_HEIGHT] = [900, 20, 40, 400];
const COLOURS = { boot: "#3b82f6", drain: "#f59e0b", delete: "#dc2626" };

/** A row for each node: its replacement's boot, then its own drain and deletion. Gaps are waiting. */
export function drawTimeline({ startedAt, endedAt, eventLog }: Run, lowerBoundSeconds: number): string {
  const xOf = (time: number): number => MARGIN + ((time - startedAt) / (endedAt - startedAt)) * (WIDTH - 2 * MARGIN);
  const inOrder = (isOld: boolean, key: "bootedAt" | "drainingAt"): MachineLife[] =>
    eventLog.machines
      .filter(({ groups }) => (groups !== undefined) === isOld)
      .sort((a, b) => a.pool.localeCompare(b.pool) || (a[key] ?? 0) - (b[key] ?? 0));
  const [old, fresh] = [inOrder(true, "drainingAt"), inOrder(false, "bootedAt")];
  const pitch = PLOT_HEIGHT / Math.max(old.length, fresh.length);
  const bottom = TOP + PLOT_HEIGHT;

  const bars = (colour: string, spans: (number | undefined)[][]): string => {
    const strokes = spans.map(([from, to], row) =>
      from && to ? `M${xOf(from).toFixed(1)} ${(TOP + (row + 0.5) * pitch).toFixed(1)}H${xOf(to).toFixed(1)}` : "",
    );
    return `<path stroke="${colour}" stroke-width="${(pitch * 0.8).toFixed(2)}" d="${strokes.join("")}"/>`;
  };
  const mark = (seconds: number, label: string, y: number, stroke: string): string => {
    const x = xOf(startedAt + seconds * 1000).toFixed(1);
    return `<path stroke="${stroke}" d="M${x} ${TOP}V${bottom}"/><text x="${x}" y="${y}" text-anchor="middle">${label}</text>`;
  };
  const step = 30 * Math.ceil((endedAt - startedAt) / 300_000);
  const ticks = Array.from({ length: Math.floor((endedAt - startedAt) / 1000 / step) + 1 }, (_, index) => index * step);

  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 30}" font-family="sans-serif" font-size="13">`,
    `<rect width="100%" height="100%" fill="white"/>`,
    ...ticks.map((seconds) => mark(seconds, `${seconds} s`, bottom + 18, "#ddd")),
    ...Object.entries(COLOURS).map(
      ([name, colour], index) => `<text x="${MARGIN + index * 70}" y="20" fill="${colour}">■ ${name}</text>`,
    ),
    bars(
      COLOURS.boot,
      fresh.map(({ orderedAt, bootedAt }) => [orderedAt, bootedAt]),
    ),
    bars(
      COLOURS.drain,
      old.map(({ drainingAt, drainedAt }) => [drainingAt, drainedAt]),
    ),
    bars(
      COLOURS.delete,
      old.map(({ deletingAt, goneAt }) => [deletingAt, goneAt]),
    ),
    mark(lowerBoundSeconds, "lower bound", TOP - 6, "black"),
    "</svg>\n",
  ].join("\n");
}
