import { isRange, rangesOverlap } from "../azure/cidr";
import type { Change } from "../update/machine-changes";
import { counted } from "../util/text";
import { type LiveRule, violationBy } from "./rule";

const hasPeerings = ({ peerings }: Change): boolean => Object.keys(peerings).length > 0;
const pathOf = (peering: string): string => `baton:network.peerings.${peering}.remoteVirtualNetworkId`;

export const peerOverlap: LiveRule<"peers"> = {
  name: "peer-overlap",
  description: "A new peer's ranges overlap neither the cluster's nor another peer's.",
  severity: "error",
  needs: ["peers"],
  applies: hasPeerings,
  check: ({ spec }, { peers }) => {
    const remote = peers.items.flatMap(({ peering, ranges }) =>
      ranges.filter(isRange).map((range) => ({ peering, range, owner: `peer ${peering}` })),
    );
    const own = Object.entries(spec.network).map(([key, range]: [string, string]) => ({
      range,
      owner: `baton:network.${key}`,
    }));
    return {
      summary: counted(peers.items.filter(({ peering }) => !Object.hasOwn(peers.linked, peering)).length, "new peer"),
      gaps: peers.gaps,
      violations: remote
        .filter(({ peering }) => !Object.hasOwn(peers.linked, peering))
        .flatMap(({ peering, range, owner }) =>
          [...own, ...remote]
            .filter((other) => other.owner !== owner && rangesOverlap(range, other.range))
            .map((other) =>
              violationBy(
                peering,
                `Peer ${peering} has the range ${range}, which overlaps ${other.range} of ${other.owner}. Choose ranges ` +
                  "that do not overlap, or remove the peering.",
                pathOf(peering),
              ),
            ),
        ),
    };
  },
};

export const peeringReplaced: LiveRule<"peers"> = {
  name: "peering-replaced",
  description: "No peering is pointed at another vnet, which would delete it first.",
  severity: "error",
  needs: ["peers"],
  applies: (change) => change.observation !== undefined && hasPeerings(change),
  check: ({ peerings }, { peers }) => ({
    summary: "no peering changes its remote vnet",
    violations: Object.entries(peers.linked)
      .filter(
        ([name, id]) => Object.hasOwn(peerings, name) && (peerings[name] ?? id).toLowerCase() !== id.toLowerCase(),
      )
      .map(([name, id]) =>
        violationBy(
          name,
          `${pathOf(name)} names another vnet, but the peering leads to ${id}, and would be deleted. Set it back, ` +
            "and add the new peering under a new name.",
          pathOf(name),
        ),
      ),
  }),
};
