import { json } from "node:stream/consumers";
import type { EtcdMember, EtcdStatus } from "../../../model/cluster/facts";
import type { PermitFor } from "../../../model/guard/verdict";
import { type Authorities, bundleOf } from "../../../model/stored/keys";
import { NOT_SEEN, type Seen } from "../../../model/util/seen";
import { MINUTE } from "../../../model/util/time";
import type { ApiServer } from "./http";
import { callPod, type PodServer } from "./port-forward";

const CLIENT_PORT = 2379;

/** Enough for a database of 8 GiB at 10 Mbit/s. */
const SNAPSHOT_LIMIT = 180 * MINUTE;

/** etcd, through its JSON gateway. A member has its control plane node's name. No call is retried here. */
export interface Etcd {
  /** Every member, with the status of those among `masters` that answer. NOT_SEEN if none does. */
  members(masters: readonly string[]): Promise<Seen<EtcdMember[]>>;
  removeMember(permit: PermitFor<"member">, via: string): Promise<void>;
  moveLeadership(leader: string, toId: string): Promise<void>;
  /** Streams the database, followed by its SHA-256. */
  snapshot(master: string, consume: (content: AsyncIterable<Buffer>) => Promise<void>): Promise<void>;
}

interface StatusAnswer {
  readonly header: { readonly member_id: string };
  readonly version: string;
  readonly leader?: string;
  readonly errors?: string[];
  readonly dbSize?: string;
  readonly isLearner?: boolean;
}

interface MemberListAnswer {
  readonly members: readonly { readonly ID: string; readonly name?: string; readonly isLearner?: boolean }[];
}

export class GatewayEtcd implements Etcd {
  constructor(
    private readonly api: ApiServer,
    private readonly keys: Authorities,
  ) {}

  async members(masters: readonly string[]): Promise<Seen<EtcdMember[]>> {
    const asked = await Promise.allSettled(
      masters.map(async (name) => ({ name, ...(await this.call<StatusAnswer>(name, "/v3/maintenance/status", {})) })),
    );
    const answers = asked.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
    // The leader's list is the newest. A learner refuses the question, and a member without a leader may be out of date.
    const rank = (answer: StatusAnswer): number =>
      answer.leader === answer.header.member_id ? 0 : answer.leader ? 1 : 2;
    for (const { name } of answers.filter((answer) => !answer.isLearner).sort((a, b) => rank(a) - rank(b))) {
      const list = await this.call<MemberListAnswer>(name, "/v3/cluster/member/list", {}).catch(() => undefined);
      if (!list) continue;
      return list.members.map(({ ID: id, name = "", isLearner = false }) => {
        const answer = answers.find(({ header }) => header.member_id === id);
        return { id, name, isLearner, ...(answer && { status: statusIn(answer) }) };
      });
    }
    return NOT_SEEN;
  }

  async removeMember({ id }: PermitFor<"member">, via: string): Promise<void> {
    await this.call(via, "/v3/cluster/member/remove", { ID: id });
  }

  async moveLeadership(leader: string, toId: string): Promise<void> {
    await this.call(leader, "/v3/maintenance/transfer-leadership", { targetID: toId });
  }

  snapshot(master: string, consume: (content: AsyncIterable<Buffer>) => Promise<void>): Promise<void> {
    const call = { path: "/v3/maintenance/snapshot", body: {}, within: SNAPSHOT_LIMIT };
    return callPod(this.api, this.serverOn(master), call, (response) => consume(blobsIn(response)));
  }

  private call<T>(master: string, path: string, body: object): Promise<T> {
    return callPod(this.api, this.serverOn(master), { path, body }, (response) => json(response) as Promise<T>);
  }

  private serverOn(master: string): PodServer {
    const { certificate: cert, key } = this.keys.hooksEtcdClient;
    const credentials = { ca: bundleOf(this.keys.etcdCas), cert, key };
    return { pod: `etcd-${master}`, port: CLIENT_PORT, serverName: "localhost", credentials };
  }
}

function statusIn({ version, leader = "0", errors = [], dbSize = "0" }: StatusAnswer): EtcdStatus {
  return { version, leaderId: leader, errors, size: Number(dbSize) };
}

// The gateway sends one JSON message to a line.
async function* blobsIn(response: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  let rest = "";
  for await (const chunk of response) {
    const lines = (rest + chunk.toString("latin1")).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines.filter(Boolean)) {
      const { result, error } = JSON.parse(line) as { result?: { blob?: string }; error?: { message: string } };
      if (error) throw new Error(error.message);
      yield Buffer.from(result?.blob ?? "", "base64");
    }
  }
}
