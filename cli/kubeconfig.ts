import { issueClientCertificate } from "../hooks/common/pki";
import { Failure } from "../hooks/support/failure";
import { READER_LIFETIME, readerUserOf } from "../model/reader/role";
import { bundleOf, kubeconfigOf, kubeloginUser } from "../model/stored/keys";
import { MINUTE } from "../model/util/time";
import { lastRunOf, openSession, type Session, type StackOptions } from "./session";
import type { Terminal } from "./terminal";

export async function kubeconfig(
  terminal: Terminal,
  options: StackOptions & { admin?: boolean; reader?: boolean },
): Promise<boolean> {
  const session = await openSession(terminal, options, "kubeconfig");
  const { context } = session;
  if (options.admin) terminal.print(await context.adminKubeconfig(context.host.operator(), 60 * MINUTE));
  else terminal.print(options.reader ? await forReviews(session) : forPeople(session));
  return true;
}

async function forReviews(session: Session): Promise<string> {
  const { target, apiAddress, keys, clock } = session.context;
  const subject = `CN=${readerUserOf(lastRunOf(session).plan.spec.keys)}`;
  const pair = await issueClientCertificate(keys.clusterCas[0], subject, clock.now(), READER_LIFETIME);
  return kubeconfigOf(target.clusterName, apiAddress, bundleOf(keys.clusterCas), pair);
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
