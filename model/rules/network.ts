import { FORBIDDEN_RANGES, rangesOverlap } from "../addresses";
import { type Rule, violation } from "./rule";

export const addressOverlap: Rule = {
  name: "address-overlap",
  description: "The ranges of the vnet, pods and Services overlap neither each other nor a range that Azure reserves.",
  severity: "error",
  check: ({ spec }) => {
    const ranges = Object.entries(spec.network).map(([key, range]: [string, string]) => ({
      path: `baton:network.${key}`,
      range,
    }));
    const reserved = FORBIDDEN_RANGES.map((range) => ({ path: "a range that Azure reserves", range }));
    return ranges.flatMap(({ path, range }, index) =>
      [...ranges.slice(0, index), ...reserved]
        .filter((other) => rangesOverlap(range, other.range))
        .map((other) =>
          violation(path, range, `that overlaps ${other.path}, ${other.range}. Choose a range apart from it.`),
        ),
    );
  },
};

export const openEndpoint: Rule = {
  name: "open-endpoint",
  description: "The API endpoint admits only listed addresses.",
  severity: "warning",
  check: ({ spec }) => {
    if (spec.authorizedIpRanges.length > 0 && !spec.authorizedIpRanges.includes("0.0.0.0/0")) return [];
    const path = "baton:apiServer.authorizedIpRanges";
    const message = `The API endpoint is open to the internet. List in ${path} the ranges of the people and pipelines that use it.`;
    return [{ path, message }];
  },
};
