import validRange from "semver/ranges/valid";
import type { z } from "zod";
import { isMap } from "../../util/text";
import { documented, field, flag, named, Refused, section, STRING, text, typedAs } from "./fields";
import { filePath, oneOf } from "./values";

const chart = text(
  /^((oci|https):\/\/[\w.:-]+(\/[\w.+~-]+)+|\.\.?\/\P{Cc}{0,1024})$/u,
  "it must be oci://REGISTRY/NAME, https://REPOSITORY/NAME, or a path that starts with ./ or ../. Use one " +
    "of those forms.",
);

const versions = field(STRING, (value) =>
  typeof value === "string" && value.trim() !== "" && validRange(value)
    ? value
    : new Refused('it must be a range of versions, in quotes. Write it like ">=1.33 <1.37".'),
);

const addon = section("AddonArgs", {
  enabled: documented(flag.optional(), "Set it to false to remove the addon but keep its entry in the file.", {
    otherwise: "`true`",
  }),
  chart: documented(chart.optional(), "The Helm chart, as oci://REGISTRY/NAME, https://REPOSITORY/NAME or ./PATH."),
  version: documented(
    text(
      /^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/,
      'a chart\'s version must be exact. Set one version in quotes, such as "2.16.0".',
    ).optional(),
    "The chart's exact version.",
  ),
  namespace: documented(
    text(
      /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
      "it must be a namespace's name. Set one, such as flux-system.",
    ).optional(),
    "The namespace of the chart's release. Baton creates it if it is missing.",
    { otherwise: "`default`" },
  ),
  values: documented(
    field<unknown>({ type: "object", ...typedAs("Input<Record<string, unknown>>") }, (value) =>
      isMap(value) ? value : new Refused("it must be a map. Write it as in values.yaml."),
    ).optional(),
    "The chart's values, as in values.yaml.",
  ),
  manifests: documented(filePath.optional(), "A YAML file or a folder of them, to apply in place of a chart."),
  stage: documented(
    oneOf("node", "cluster").optional(),
    "Set it to node to install the addon before the pools, as a CNI needs.",
    {
      otherwise: "`cluster`",
    },
  ),
  kubernetesVersions: documented(
    versions.optional(),
    "The Kubernetes versions that the addon supports, as a range. Others are refused.",
  ),
});

export const addons = named(
  text(
    /^[a-z]([A-Za-z0-9-]{0,24}[a-z0-9])?$/,
    "an addon's name has up to 26 letters, digits and inner hyphens, and starts in lower case. Rename it.",
  ),
  addon,
  "{ metricsServer: { enabled: true } }",
);

export type AddonKeys = z.output<typeof addon>;
