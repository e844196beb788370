// Fakes for third-party charts, whose programs the sandbox lacks. Each only stores its values in a ConfigMap.
import { gzipSync } from "node:zlib";
import { tarball } from "./archive";

const CHARTS = [
  ["kubernetes.github.io/autoscaler", "cluster-autoscaler", "9.59.0"],
  ["kubernetes-sigs.github.io/metrics-server", "metrics-server", "3.13.1"],
  ["raw.githubusercontent.com/kubernetes-sigs/azuredisk-csi-driver/master/charts", "azuredisk-csi-driver", "1.34.5"],
] as const;

export const CHART_HOSTS = CHARTS.map(([repository]) => repository.replace(/\/.*/, ""));

const TEMPLATE = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-fake
data:
  values: {{ toJson .Values | quote }}
`;

/** `location` is a host and a path. */
export async function findChartFile(location: string, workFolder: string): Promise<string | Buffer | undefined> {
  for (const [repository, name, version] of CHARTS) {
    const [chart, archive] = [{ apiVersion: "v2", name, version }, `${repository}/${name}-${version}.tgz`];
    if (location === `${repository}/index.yaml`)
      return JSON.stringify({ apiVersion: "v1", entries: { [name]: [{ ...chart, urls: [`https://${archive}`] }] } });
    if (location === archive)
      return gzipSync(
        await tarball(
          { [`${name}/Chart.yaml`]: JSON.stringify(chart), [`${name}/templates/values.yaml`]: TEMPLATE },
          workFolder,
        ),
      );
  }
  return undefined;
}
