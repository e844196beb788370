// The model engine's state, in the form that `pulumi stack export` prints.

const COMMAND = "command:local:Command";
const CLUSTER = "urn:pulumi:prod::baton::baton:index:Cluster::prod";

/** `steps` holds what each step of the order has stored, by its name. */
export function exported({ steps, pending }) {
  const resource = (type, name, rest) => ({
    urn: `urn:pulumi:prod::baton::${type}::prod-${name}`,
    type,
    parent: CLUSTER,
    ...rest,
  });
  const resources = Object.entries(steps).flatMap(([name, { parts, triggers, environment, stdout }]) => {
    if (environment) return resource(COMMAND, name, { inputs: { environment, triggers }, outputs: { stdout } });
    return Object.entries(parts ?? {}).map(([type, machine]) =>
      resource(`azure-native:compute:${type}`, name, { id: `/${type}/${machine}` }),
    );
  });
  const pending_operations = pending.map((name) => ({ type: "creating", resource: resource(COMMAND, name) }));
  return {
    deployment: { resources: [{ urn: CLUSTER, type: "baton:index:Cluster" }, ...resources], pending_operations },
  };
}
