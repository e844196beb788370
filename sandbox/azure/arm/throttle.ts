import { tooManyRequests } from "./errors";
import { subscriptionOf } from "./ids";

interface Limit {
  readonly size: number;
  readonly refillPerMinute: number;
}

const LIMITS = {
  SubscriptionReads: { size: 250, refillPerMinute: 1500 },
  SubscriptionWrites: { size: 200, refillPerMinute: 600 },
  SubscriptionDeletes: { size: 200, refillPerMinute: 600 },
  ComputeUpdate: { size: 12, refillPerMinute: 4 },
  ComputeDelete: { size: 12, refillPerMinute: 4 },
  ComputeGet: { size: 36, refillPerMinute: 12 },
  ScaleSetInstanceView: { size: 30, refillPerMinute: 10 },
  SubscriptionVmLists: { size: 900, refillPerMinute: 300 },
  SubscriptionScaleSetLists: { size: 1080, refillPerMinute: 360 },
  SubscriptionInstanceDeletes: { size: 1500, refillPerMinute: 500 },
  ComputeOperation: { size: 45, refillPerMinute: 15 },
} satisfies Record<string, Limit>;

type LimitName = keyof typeof LIMITS;

const MACHINE_OR_SET =
  /^(.*\/microsoft\.compute\/(?:virtualmachinescalesets\/[^/]+\/virtualmachines|virtualmachines|virtualmachinescalesets)\/[^/]+)(.*)$/;

/** The calls of which Compute counts all in a subscription, and that a large roll could exhaust. */
const SHARED: readonly [LimitName, RegExp][] = [
  ["SubscriptionVmLists", /^GET .*\/microsoft\.compute\/virtualmachines$/i],
  ["SubscriptionScaleSetLists", /^GET .*\/virtualmachinescalesets$/i],
  ["SubscriptionInstanceDeletes", /^DELETE .*\/virtualmachinescalesets\/[^/]+\/virtualmachines\/[^/]+$/i],
];

/** Token buckets: ARM's for each subscription and principal, and Compute's for each resource or subscription. */
export class Throttle {
  private readonly buckets = new Map<string, { tokens: number; at: number }>();

  constructor(private readonly now: () => number) {}

  admit(method: string, path: string, principalId: string): void {
    const general = method === "GET" ? "SubscriptionReads" : method === "DELETE" ? "SubscriptionDeletes" : undefined;
    this.take(general ?? "SubscriptionWrites", `${subscriptionOf(path)} ${principalId}`);
    const compute = computeLimit(method, path.toLowerCase());
    if (compute) this.take(...compute);
    for (const [name, pattern] of SHARED) if (pattern.test(`${method} ${path}`)) this.take(name, subscriptionOf(path));
  }

  private take(name: LimitName, subject: string): void {
    const { size, refillPerMinute } = LIMITS[name];
    const key = `${name} ${subject}`;
    const at = this.now();
    const last = this.buckets.get(key) ?? { tokens: size, at };
    const tokens = Math.min(size, last.tokens + ((at - last.at) / 60_000) * refillPerMinute);
    if (tokens < 1) throw tooManyRequests(name, Math.ceil(((1 - tokens) * 60) / refillPerMinute));
    this.buckets.set(key, { tokens: tokens - 1, at });
  }
}

function computeLimit(method: string, path: string): [LimitName, string] | undefined {
  if (/\/microsoft\.compute\/locations\/[^/]+\/operations\//.test(path)) return ["ComputeOperation", path];
  const [, id, rest] = MACHINE_OR_SET.exec(path) ?? [];
  if (id === undefined || rest === undefined) return undefined;
  if (method !== "GET") {
    const deletes = (method === "DELETE" && rest === "") || rest === "/delete";
    return [deletes ? "ComputeDelete" : "ComputeUpdate", id];
  }
  if (rest === "/virtualmachines" || rest.startsWith("/networkinterfaces")) return undefined;
  const isSetView = rest === "/instanceview" && !id.includes("/virtualmachines/");
  return [isSetView ? "ScaleSetInstanceView" : "ComputeGet", id];
}
