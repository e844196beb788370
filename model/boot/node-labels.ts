// A kubelet may give itself no annotation and not every label, and workers also join while no update runs. So a service
// on each control plane node puts those on a new Node.
import { changeTo } from "../cluster/node-changes";
import type { NodeSettings } from "../spec/cluster-spec";
import { AWAITS_LABELS } from "../spec/names";
import { needsLabeller } from "../spec/node-settings";
import type { ClusterObject } from "./cluster-objects";
import { type MachineScript, script, step } from "./script";
import { startUnits, writeProgram, writeUnit } from "./units";

export const LABELLER_UNIT = "baton-label-nodes";
const PROGRAM = `/usr/local/sbin/${LABELLER_UNIT}`;
const CONFIG_MAP = "baton-node-labels";

/**
 * A kubelet can give itself any pool's label, so the Node's name says which scale set it is in. Each new watch lists
 * again, which gives a second chance to a Node whose patch failed.
 */
export const LABELLER_SCRIPT = String.raw`#!/bin/bash
set -uo pipefail

kubectl get nodes --watch --request-timeout 1m --selector ${AWAITS_LABELS} -o 'jsonpath={.metadata.name}{"\n"}' |
  while read -r node; do
    [[ $node =~ ^([a-z0-9-]+)-[a-z0-9]{6}$ ]] || continue
    patch=$(kubectl get configmap ${CONFIG_MAP} -n kube-system -o "jsonpath={.data.${"$"}{BASH_REMATCH[1]}}" </dev/null) || continue
    [[ -z $patch ]] || kubectl patch node "$node" --type merge --field-manager baton --patch-file /dev/stdin <<<"$patch"
  done
`;

const UNIT = `[Unit]
Description=Put their pool's labels and annotations on new Nodes
StartLimitIntervalSec=0

[Service]
Environment=KUBECONFIG=/etc/kubernetes/admin.conf KUBECACHEDIR=/run/baton-kubectl
ExecStart=${PROGRAM}
Restart=always
RestartSec=2
`;

export const INSTALL_LABELLER = [writeProgram(PROGRAM, LABELLER_SCRIPT), writeUnit(LABELLER_UNIT, UNIT)];

/** For a control plane node that was built without the service. `request` makes the script differ from an earlier one. */
export function labellerScript(request: string): MachineScript {
  const install = step(
    "install the service",
    ...INSTALL_LABELLER,
    "systemctl daemon-reload",
    startUnits(LABELLER_UNIT),
  );
  return { text: script(`# ${request}`, install), secrets: {} };
}

/** The merge patch for a new Node of each scale set. */
export function labellerConfigMap(byScaleSet: Readonly<Record<string, NodeSettings>>): ClusterObject {
  const patches = Object.entries(byScaleSet)
    .filter(([, settings]) => needsLabeller(settings))
    .map(([scaleSet, settings]) => {
      const { labels, annotations } = changeTo(settings, []);
      return [scaleSet, JSON.stringify({ metadata: { labels, annotations } })];
    });
  const metadata = { name: CONFIG_MAP, namespace: "kube-system" };
  return {
    path: `/api/v1/namespaces/kube-system/configmaps/${CONFIG_MAP}`,
    body: { apiVersion: "v1", kind: "ConfigMap", metadata, data: Object.fromEntries(patches) },
  };
}
