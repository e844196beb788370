import { adminKubeconfig } from "../hooks/admin-kubeconfig";
import { Failure } from "../hooks/failure";
import { MINUTE } from "../model/time";
import { openSession, operator, type StackOptions } from "./session";

export async function kubeconfig(options: StackOptions & { admin?: boolean }): Promise<boolean> {
  if (!options.admin)
    throw new Failure("no-sign-in", "The cluster has no sign-in for people.", "Add --admin for a one-hour certificate");
  const { context } = await openSession(options, "kubeconfig");
  console.log(await adminKubeconfig(context, operator(), 60 * MINUTE));
  return true;
}
