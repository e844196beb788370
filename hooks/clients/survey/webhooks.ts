import type { Webhook, WebhookSurvey } from "../../../model/survey";
import { type ApiServer, unlessGone } from "../api-server";
import type { Metadata } from "../objects";

interface ServiceReference {
  readonly namespace: string;
  readonly name: string;
}

interface Configuration {
  readonly metadata: Metadata;
  readonly webhooks?: readonly (Partial<Pick<Webhook, "rules" | "namespaceSelector" | "objectSelector">> & {
    failurePolicy?: string;
    clientConfig: { service?: ServiceReference };
    matchConditions?: unknown[];
  })[];
}

interface EndpointSlice {
  readonly endpoints?: { addresses: string[]; conditions?: { ready?: boolean }; targetRef?: { name: string } }[] | null;
}

export async function readWebhooks(api: ApiServer): Promise<WebhookSurvey> {
  const [namespaces, ...lists] = await Promise.all([
    api.list(
      "/api/v1/namespaces",
      ({ metadata }: { metadata: Metadata }) => [metadata.name, metadata.labels ?? {}] as const,
    ),
    ...["validating", "mutating"].map((kind) =>
      api.list(`/apis/admissionregistration.k8s.io/v1/${kind}webhookconfigurations`, (item: Configuration) => item),
    ),
  ]);
  const declared = lists
    .flatMap(({ items }) => items)
    .flatMap(({ metadata, webhooks = [] }) => webhooks.map((webhook) => ({ ...webhook, name: metadata.name })));
  const webhooks = await Promise.all(
    declared.map(
      async ({
        name,
        failurePolicy,
        clientConfig: { service },
        matchConditions = [],
        rules = [],
        namespaceSelector = {},
        objectSelector = {},
      }) => {
        const servedBy = service && failurePolicy !== "Ignore" ? await serversOf(api, service) : undefined;
        if (!service || !servedBy) return [];
        const hasConditions = matchConditions.length > 0;
        return [
          {
            name,
            service: `${service.namespace}/${service.name}`,
            servedBy,
            rules,
            namespaceSelector,
            objectSelector,
            hasConditions,
          },
        ];
      },
    ),
  );
  return { webhooks: webhooks.flat(), namespaceLabels: new Map(namespaces.items) };
}

/** Undefined for a Service that only names a server outside the cluster. */
async function serversOf(api: ApiServer, { namespace, name }: ServiceReference): Promise<string[] | undefined> {
  const [inNamespace, service] = [`namespaces/${encodeURIComponent(namespace)}`, encodeURIComponent(name)];
  const found = await unlessGone(api.call<{ spec: { type: string } }>(`/api/v1/${inNamespace}/services/${service}`));
  if (found?.spec.type === "ExternalName") return undefined;
  const { items } = await api.list(
    `/apis/discovery.k8s.io/v1/${inNamespace}/endpointslices?labelSelector=kubernetes.io/service-name%3D${service}`,
    ({ endpoints }: EndpointSlice) => (endpoints ?? []).filter(({ conditions }) => conditions?.ready !== false),
  );
  return [
    ...new Set(items.flat().map(({ targetRef, addresses }) => `${namespace}/${targetRef?.name ?? addresses[0]}`)),
  ];
}
