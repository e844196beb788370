import type { Sought } from "../../../model/azure/resource-ids";
import { RELEASE_TYPE } from "../../../model/config/addon-moves";
import { PULUMIS_MANAGER } from "../../../model/impact/addon-edits";
import { managedFieldsOf } from "../../../model/impact/managed-fields";
import type { ApiServer } from "./http";
import { readerOf } from "./inventory/addons";

/** Returns the id of a Helm release that exists. For an object, it returns the field manager that Pulumi wrote it as. */
export async function findInCluster(
  api: Pick<ApiServer, "call" | "list">,
  { type, inputs: { apiVersion = "", kind = "", namespace = "default", name = "" } }: Sought,
): Promise<string | undefined> {
  if (type === RELEASE_TYPE) {
    const selector = encodeURIComponent(`owner=helm,name=${name}`);
    const { items } = await api.list(`/api/v1/namespaces/${namespace}/secrets?labelSelector=${selector}`, () => name);
    return items.length > 0 ? `${namespace}/${name}` : undefined;
  }
  const live = await readerOf(api)({ apiVersion, kind, metadata: { name, namespace } }, namespace);
  return managedFieldsOf(live).findLast(({ manager }) => PULUMIS_MANAGER.test(manager))?.manager;
}
