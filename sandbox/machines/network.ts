import ipaddr from "ipaddr.js";
import { PUBLIC_ADDRESS_RANGE, SERVICES_ADDRESS } from "../support/addresses";
import { Queue } from "../support/concurrency";
import type { LoadBalancerRule, MachineSpec, Wiring } from "../support/hardware";
import { attempt, run } from "../support/processes";

/** How a machine is plugged into the bridge. */
export interface Link {
  readonly mac: string;
  readonly addressWithLength: string;
  readonly gateway: string;
}

/** The MAC follows from the address, so an address can be reused with no stale ARP entry anywhere. */
export function linkOf({ address, subnet }: MachineSpec): Link {
  const [, length] = ipaddr.IPv4.parseCIDR(subnet);
  const network = ipaddr.IPv4.networkAddressFromCIDR(subnet).octets;
  const hexOctets = ipaddr.IPv4.parse(address).octets.map((octet) => octet.toString(16).padStart(2, "0"));
  return {
    mac: ["02", "01", ...hexOctets].join(":"),
    addressWithLength: `${address}/${length}`,
    gateway: network.map((octet, index) => (index === 3 ? octet + 1 : octet)).join("."),
  };
}

/** Input for `iptables-restore`. A connection that finds no backend is dropped, so it hangs as on Azure. */
export function loadBalancerTables(rules: readonly LoadBalancerRule[]): string {
  const frontends = new Set(rules.map((rule) => rule.frontendAddress));
  const publicFlows = `-m conntrack --ctstate DNAT --ctorigdst ${PUBLIC_ADDRESS_RANGE}`;
  return [
    "*nat",
    ":BALANCE - [0:0]",
    "-A PREROUTING -j BALANCE",
    "-A OUTPUT -j BALANCE",
    // A public frontend is reached from outside the vnet, so it serves even its own backends. An internal one does not.
    `-A POSTROUTING ${publicFlows} -j SNAT --to-source ${SERVICES_ADDRESS}`,
    ...rules
      .filter(({ isFloating }) => !isFloating)
      .flatMap((rule) =>
        spread(rule, "BALANCE", (backend) => `-j DNAT --to-destination ${backend}:${rule.backendPort}`),
      ),
    "COMMIT",
    // A floating flow keeps its address. It is marked once with its backend, and routed by that mark.
    "*mangle",
    ":FLOAT - [0:0]",
    "-A PREROUTING -j FLOAT",
    "-A OUTPUT -j FLOAT",
    ...rules
      .filter(({ isFloating }) => isFloating)
      .flatMap((rule) => [
        ...spread(rule, "FLOAT -m connmark --mark 0", (backend) => `-j CONNMARK --set-mark ${markOf(backend)}`),
        `-A FLOAT -d ${rule.frontendAddress} -j CONNMARK --restore-mark`,
      ]),
    "COMMIT",
    "*filter",
    ...[...frontends].flatMap((address) =>
      ["FORWARD", "OUTPUT"].map((chain) => `-A ${chain} -d ${address} -m mark --mark 0 -j DROP`),
    ),
    "COMMIT",
    "",
  ].join("\n");
}

/** Also the number of the routing table that leads to that backend. */
function markOf(address: string): number {
  return Buffer.from(ipaddr.IPv4.parse(address).octets).readUIntBE(1, 3) + 2 ** 24;
}

function spread(
  { frontendAddress, frontendPort, backendAddresses }: LoadBalancerRule,
  chain: string,
  action: (backend: string) => string,
): string[] {
  return backendAddresses.map((backend, index) => {
    const left = backendAddresses.length - index;
    const share = left > 1 ? ` -m statistic --mode random --probability ${(1 / left).toFixed(5)}` : "";
    const match = `-d ${frontendAddress} -p tcp --dport ${frontendPort}${share}`;
    return `-A ${chain} ${match} ${action(backend)}`;
  });
}

/** The router's side of the network. It must be used from inside the router. */
export class Network {
  private readonly changes = new Queue();
  private tables = "";
  /** The route to each prefix that has been added. */
  private readonly routes = new Map<string, string>();
  private readonly floatingBackends = new Set<string>();

  /** Readies the router for a new machine. One that is off then answers nothing, rather than "unreachable". */
  admit(spec: MachineSpec): Promise<void> {
    const { gateway, mac } = linkOf(spec);
    return this.changes.add(async () => {
      await ip([
        `address replace ${gateway}/32 dev br0`,
        `route replace ${spec.subnet} dev br0 src ${gateway}`,
        `neighbour replace ${spec.address} lladdr ${mac} dev br0 nud permanent`,
      ]);
      // Forget the flows of the address's last owner. This fails when there are none.
      for (const side of ["--orig-src", "--reply-src"]) await attempt(["conntrack", "--delete", side, spec.address]);
    });
  }

  apply({ loadBalancerRules, routes }: Wiring): Promise<void> {
    const tables = loadBalancerTables(loadBalancerRules);
    const wanted = new Map([
      ...loadBalancerRules.map((rule) => [`${rule.frontendAddress}/32`, `dev br0 src ${SERVICES_ADDRESS}`] as const),
      ...routes.map((route) => [route.prefix, `via ${route.nextHopAddress} dev br0 onlink`] as const),
    ]);
    return this.changes.add(async () => {
      for (const rule of loadBalancerRules) if (rule.isFloating) await this.leadTo(rule.backendAddresses);
      if (tables !== this.tables) await run(["iptables-restore", "--wait"], { stdin: tables });
      this.tables = tables;
      await this.applyRoutes(wanted);
    });
  }

  // These routes are never removed, because established flows still use them.
  private async leadTo(backends: readonly string[]): Promise<void> {
    for (const backend of backends.filter((each) => !this.floatingBackends.has(each))) {
      const mark = markOf(backend);
      await ip([
        `route replace default via ${backend} dev br0 onlink table ${mark}`,
        `rule add fwmark ${mark} table ${mark}`,
      ]);
      this.floatingBackends.add(backend);
    }
  }

  private async applyRoutes(wanted: ReadonlyMap<string, string>): Promise<void> {
    // The metric keeps these apart from a subnet's own route to the same prefix.
    for (const [prefix, way] of wanted) {
      if (this.routes.get(prefix) !== way) await ip([`route replace ${prefix} ${way} metric 10`]);
      this.routes.set(prefix, way);
    }
    for (const prefix of this.routes.keys()) {
      if (wanted.has(prefix)) continue;
      await ip([`route delete ${prefix} metric 10`]);
      this.routes.delete(prefix);
    }
  }
}

async function ip(commands: readonly string[]): Promise<void> {
  await run(["ip", "-batch", "-"], { stdin: `${commands.join("\n")}\n` });
}
