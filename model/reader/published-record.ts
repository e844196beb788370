// A reader cannot open the cluster state blob. So updates publish the parts that a review needs in a ConfigMap. Later
// releases read what this one wrote.
import { z } from "zod";
import type { ClusterObject } from "../boot/cluster-objects";
import type { ScaleSetFacts, VmFacts } from "../cluster/facts";
import { attached, type Attachments, digestOf, isProjectFile } from "../spec/attachments";
import type { ClusterSpec } from "../spec/cluster-spec";
import { type ClusterAddress, TAGS } from "../spec/names";
import { type ClusterRecord, emptyRecord, parseRecord, type Run } from "../stored/record";
import { mapTexts } from "../util/text";

export const PUBLISHED_NAME = "baton-cluster-state";
export const PUBLISHED_PATH = `/api/v1/namespaces/kube-system/configmaps/${PUBLISHED_NAME}`;

/** The project's files are digested with this, so that a reader can tell whether one has changed. No secret is. */
export const PUBLIC_SALT = "baton";

export interface Published {
  readonly address: ClusterAddress;
  readonly record: ClusterRecord;
}

const addressSchema = z.object({ subscriptionId: z.string(), resourceGroupName: z.string(), clusterName: z.string() });

/** Each key is picked by name, so that one which the blob gains later is not published by accident. */
export function publishedRecordOf(
  address: ClusterAddress,
  record: ClusterRecord,
  attachments: Attachments,
): ClusterObject {
  const { founded, hasNodeAddons, hasOwnSnapshotFolder, masterCount, tickets, condemned, run, commit } = record;
  const { pace, notedSizes, rolledBack, newestApiServer, clientIds, nodeSettings } = record;
  const copy: ClusterRecord = {
    ...emptyRecord("", record.apiAddress),
    ...{ founded, hasNodeAddons, hasOwnSnapshotFolder, masterCount, tickets, condemned },
    ...{ pace, notedSizes, rolledBack, newestApiServer, clientIds, nodeSettings },
    run: run && publishedRunOf(run, attachments),
    commit: commit && { id: commit.id, earlier: [] },
  };
  const data = { "address.json": JSON.stringify(addressSchema.parse(address)), "record.json": JSON.stringify(copy) };
  const metadata = { name: PUBLISHED_NAME, namespace: "kube-system" };
  return { path: PUBLISHED_PATH, body: { apiVersion: "v1", kind: "ConfigMap", metadata, data } };
}

function publishedRunOf({ plan, stage, startedAt, from }: Run, attachments: Attachments): Run {
  const { formatVersion, id, tickets, machines, replacements, restore, peeringsDigest } = plan;
  const digestedAgain = (spec: ClusterSpec): ClusterSpec =>
    mapTexts(spec, (text, path) =>
      isProjectFile(path) && Object.hasOwn(attachments, text)
        ? digestOf(attached(text, attachments), PUBLIC_SALT)
        : text,
    );
  return {
    plan: {
      formatVersion,
      id,
      spec: digestedAgain(plan.spec),
      tickets,
      machines,
      replacements,
      restore,
      peeringsDigest,
    },
    stage,
    startedAt,
    from: from && digestedAgain(from),
  };
}

/** Undefined if the ConfigMap is missing, damaged, or from a later release. */
export function parsePublished(data: Readonly<Record<string, string>> | undefined): Published | undefined {
  try {
    const record = parseRecord(data?.["record.json"] ?? "");
    return record.run && { address: addressSchema.parse(JSON.parse(data?.["address.json"] ?? "")), record };
  } catch {
    return undefined;
  }
}

/** Stands in where nothing is published. A slot that has several machines is left for the plan to choose in. */
export function recordFromTags(vms: readonly VmFacts[], scaleSets: readonly ScaleSetFacts[]): ClusterRecord {
  const machines = [...vms, ...scaleSets];
  const bindings = machines
    .filter((machine) => machines.every((other) => other === machine || other.slot !== machine.slot))
    .map(({ slot, name, tags }) => [slot, { value: name, machine: name, revision: tags[TAGS.revision], proved: true }]);
  return {
    ...emptyRecord("", ""),
    founded: true,
    hasNodeAddons: true,
    masterCount: new Set(vms.map(({ slot }) => slot)).size,
    tickets: Object.fromEntries(bindings),
  };
}
