import { createSocket } from "node:dgram";
import { once } from "node:events";
import { MIRRORED_HOSTS } from "../mirror";
import { SERVICES_ADDRESS } from "../support/addresses";
import { PROXY_HOST } from "./proxy";

/** Inside the sandbox these lead to its own servers, and no other name exists. */
export const SERVED_NAMES = [
  "management.azure.com",
  "login.microsoftonline.com",
  "sts.windows.net",
  PROXY_HOST,
  "*.blob.core.windows.net",
  "*.vault.azure.net",
  ...MIRRORED_HOSTS,
];

const HEADER_LENGTH = 12;
const TYPE_A = 1;
/** A response, authoritative, with recursion asked for and available. */
const RESPONSE_FLAGS = 0x8580;
const NO_SUCH_NAME = 3;
/** The question's name, type A, class IN, 60 seconds, and four bytes of address. */
const ADDRESS_RECORD = Buffer.from([
  0xc0,
  12,
  0,
  1,
  0,
  1,
  0,
  0,
  0,
  60,
  0,
  4,
  ...SERVICES_ADDRESS.split(".").map(Number),
]);

export async function startDns(): Promise<void> {
  const socket = createSocket("udp4", (query, sender) => {
    const response = answerQuery(query);
    // The sender may be a pod with no route yet. It asks again.
    if (response) socket.send(response, sender.port, sender.address, () => undefined);
  });
  await once(socket.bind(53, SERVICES_ADDRESS), "listening");
}

/** Undefined for a packet that holds no whole question. */
export function answerQuery(query: Buffer): Buffer | undefined {
  const labels: string[] = [];
  let offset = HEADER_LENGTH;
  for (let length = query[offset]; length; length = query[offset]) {
    labels.push(query.toString("latin1", offset + 1, offset + 1 + length).toLowerCase());
    offset += 1 + length;
  }
  const questionEnd = offset + 5;
  if (questionEnd > query.length) return undefined;

  const exists = [labels, ["*", ...labels.slice(1)]].some((name) => SERVED_NAMES.includes(name.join(".")));
  const records = exists && query.readUInt16BE(offset + 1) === TYPE_A ? [ADDRESS_RECORD] : [];
  const header = Buffer.alloc(HEADER_LENGTH);
  query.copy(header, 0, 0, 2);
  header.writeUInt16BE(RESPONSE_FLAGS | (exists ? 0 : NO_SUCH_NAME), 2);
  header.writeUInt16BE(1, 4);
  header.writeUInt16BE(records.length, 6);
  return Buffer.concat([header, query.subarray(HEADER_LENGTH, questionEnd), ...records]);
}
