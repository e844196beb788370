import { Failure } from "../hooks/support/failure";
import { bundleOf, kubeconfigOf, kubeloginUser } from "../model/stored/keys";
import { MINUTE } from "../model/util/time";
import { lastRunOf, openSession, type Session, type StackOptions } from "./session";
import type { Terminal } from "./terminal";

export async function kubeconfig(terminal: Terminal, options: StackOptions & { admin?: boolean }): Promise<boolean> {
  const session = await openSession(terminal, options, "kubeconfig");
  terminal.print(
    options.admin
      ? await session.context.adminKubeconfig(session.context.host.operator(), 60 * MINUTE)
      : forPeople(session),
  );
  return true;
}

/** Builds a kubeconfig that signs in to Entra ID, and so holds no secret. */
function forPeople(session: Session): string {
  const { entraId } = lastRunOf(session).plan.spec;
  const { target, apiAddress, keys } = session.context;
  if (entraId)
    return kubeconfigOf(
      target.clusterName,
      apiAddress,
      bundleOf(keys.clusterCas),
      kubeloginUser(entraId, target.cloud),
    );
  throw new Failure(
    "no-sign-in",
    "The cluster has no Entra ID sign-in.",
    "Set baton:entraId, or add --admin for a one-hour certificate",
  );
}
