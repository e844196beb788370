// Asks Kubernetes' programs whether they know a name. Each runs with no network, and with arguments that end it while
// it still reads its settings. An answer that is not understood is an error, so that a new wording loses no name.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { attempt, lastLines } from "../../sandbox/support/processes";

const MISSING_PATH = "/nonexistent/baton";
const NO_SUCH_FLAG = "no-such-flag";
const GIVE_UP_AFTER_MS = 60_000;

async function answerOf(program: string, args: readonly string[], expected: RegExp): Promise<string> {
  const signal = AbortSignal.timeout(GIVE_UP_AFTER_MS);
  const { stdout, stderr } = await attempt(["unshare", "--net", program, ...args], { signal });
  const answer = (stdout + stderr).replace(/\\+"/g, '"');
  if (!expected.test(answer)) throw new Error(`${program} gave an unexpected answer:\n${lastLines(answer)}`);
  return answer;
}

function captures(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, name = ""]) => name);
}

/** Leaves out the hidden and deprecated flags. */
export async function listedFlags(program: string): Promise<string[]> {
  return captures(await answerOf(program, ["__complete", "--"], /^--feature-gates\t/m), /^--([\w.-]+)/gm);
}

/** Those of the listed flags whose type adds each value to the ones before it. */
export async function repeatableFlags(program: string): Promise<string[]> {
  const types = /^ +--([\w-]+) (strings|stringArray|stringToString|mapStringString|namedCertKey|colonSeparated\w+) /gm;
  return captures(await answerOf(program, ["--help"], /--feature-gates/), types);
}

/** Leaves out the gates that are GA or deprecated. */
export async function listedGates(program: string): Promise<string[]> {
  return captures(await answerOf(program, ["--help"], /AllAlpha=true\|false/), /(\w+)=true\|false \(/g);
}

export async function listedPlugins(apiServer: string): Promise<string[]> {
  const list = /--enable-admission-plugins .*list of admission plugins: ([\w, ]+)\./;
  return list.exec(await answerOf(apiServer, ["--help"], list))?.[1]?.split(", ") ?? [];
}

/** A program reads its flags in order, and stops at the first whose name or value is wrong. */
export async function knownFlags(program: string, names: readonly string[]): Promise<string[]> {
  const complaint = /unknown flag: --(?<unknown>\S+)|invalid argument "0" for "(?:-\w, )?--(?<known>\S+)" flag/;
  const known: string[] = [];
  for (let rest = [...names, NO_SUCH_FLAG]; rest.length > 0;) {
    const args = rest.map((name) => `--${name}=0`);
    const stop = complaint.exec(await answerOf(program, args, complaint))?.groups ?? {};
    const index = rest.indexOf(stop.unknown ?? stop.known ?? "");
    if (index < 0) throw new Error(`${program} complained of a flag that it was not given.`);
    known.push(...rest.slice(0, stop.known ? index + 1 : index));
    rest = rest.slice(index + 1);
  }
  return known;
}

/** etcd's help is written by hand. It leaves out some flags, which `others` may name, and lists some that are gone. */
export async function etcdFlags(etcd: string, others: readonly string[] = []): Promise<string[]> {
  const listed = captures(await answerOf(etcd, ["--help"], /--data-dir/), /^ +--([\w-]+)/gm);
  const known: string[] = [];
  for (const name of [...new Set([...listed, ...others])].sort()) {
    const answer = await answerOf(
      etcd,
      [`--${name}=`, `--${NO_SUCH_FLAG}`],
      /flag provided but not defined|invalid .*value/,
    );
    if (!answer.includes(`not defined: -${name}\n`)) known.push(name);
  }
  return known;
}

/** Gives each gate that the program knows, with the values that it accepts for it. */
export async function knownGates(program: string, names: readonly string[]): Promise<Map<string, boolean[]>> {
  const stop = basename(program) === "kubelet" ? `--config=${MISSING_PATH}` : "--version";
  const expected = /^Kubernetes v|failed to load kubelet config|feature gate:? \w|depends on features/im;
  const accepted = new Map(names.map((name) => [name, [true, false]]));
  for (const value of [true, false]) {
    for (;;) {
      const gates = [...accepted.keys()].map((name) => `${name}=${value}`).join(",");
      const answer = await answerOf(program, [`--feature-gates=${gates}`, stop], expected);
      // A program names every locked gate, but only the first unknown one. A PreAlpha gate belongs to a later minor.
      const unknown = [
        ...captures(answer, /unrecognized feature gate: (\w+)/g),
        ...captures(answer, /cannot set feature gate (\w+) to \w+, feature is PreAlpha/g),
      ];
      for (const name of unknown) accepted.delete(name);
      if (unknown.length > 0) continue;
      for (const name of captures(answer, /cannot set feature gate (\w+) to \w+, feature is locked/g))
        accepted.set(name, [!value]);
      break;
    }
  }
  return accepted;
}

/** Without a port the API server writes no certificate, and without etcd it ends with a list of what is wrong. */
export async function knownPlugins(apiServer: string, names: readonly string[]): Promise<string[]> {
  const args = ["--secure-port=0", "--advertise-address=127.0.0.1", `--enable-admission-plugins=${names.join(",")}`];
  const answer = await answerOf(apiServer, args, /--etcd-servers must be specified/);
  const unknown = captures(answer, /plugin "(\w+)" is unknown/g);
  return names.filter((name) => !unknown.includes(name));
}

/**
 * The paths that a kubelet does not know in these fields, up to 100. It warns of them as it reads its configuration
 * file, and then ends because its folder of further files is missing.
 */
export async function unknownFields(kubelet: string, fields: object): Promise<string[]> {
  const folder = await mkdtemp(join(tmpdir(), "baton-kubelet-"));
  try {
    const file = join(folder, "config.json");
    const header = { apiVersion: "kubelet.config.k8s.io/v1beta1", kind: "KubeletConfiguration" };
    await writeFile(file, JSON.stringify({ ...fields, ...header }));
    const args = [`--config=${file}`, `--config-dir=${MISSING_PATH}`];
    const answer = await answerOf(kubelet, args, /failed to merge kubelet configs/);
    return [...new Set(captures(answer, /unknown field "([^"]+)"/g))];
  } finally {
    await rm(folder, { recursive: true });
  }
}
