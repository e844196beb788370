// Runs the real scripts in bash, on a folder that holds a machine's manifests and logs.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { bootFailure } from "../../../hooks/common/boot-failure";
import { printLogsScript } from "../../../model/boot/maintenance";
import { joiningScript, kubeadmInitScript } from "../../../model/boot/master";
import { script, step } from "../../../model/boot/script";
import { STATIC_PODS } from "../../../model/kubernetes/static-pods";
import { aMasterBoot } from "../../support/model";

const folder = mkdtempSync(join(tmpdir(), "baton-pods-"));
after(() => rmSync(folder, { recursive: true }));

const NODE = "master-0-ccccc";
const PORTS = { etcd: 2381, "kube-apiserver": 6443, "kube-controller-manager": 10257, "kube-scheduler": 10259 };
const klog = (level, text) => `${level}0102 03:04:05.678901       1 run.go:72] ${text}`;
const gaveUp = (error) => klog("E", `"command failed" err="${error}"`);
const MISSING_FILE = gaveUp("open /etc/admission.yaml: no such file or directory");
const chatter = (count, level = "I") =>
  Array.from({ length: count }, (_, n) => klog(level, `${n} ${"é ".repeat(300)}`));

/** `failing` holds, for each pod that fails its health check, the lines of each of its containers, oldest first. */
function runOnMachine(text, { failing = {}, manifests = STATIC_PODS, kubelet = [], boot = [], healthy = "200" }) {
  const root = mkdtempSync(join(folder, "machine-"));
  const write = (path, lines) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), lines.map((line) => `${line}\n`).join(""));
  };
  for (const name of manifests) write(`etc/kubernetes/manifests/${name}.yaml`, []);
  for (const name of STATIC_PODS)
    for (const [index, lines] of (failing[name] ?? [[gaveUp("long ago")]]).entries()) {
      const path = `var/log/containers/${name}-${NODE}_kube-system_${name}-${9 - index}.log`;
      write(
        path,
        lines.map((line) => `2027-01-02T03:04:05.678901234Z stderr F ${line}`),
      );
      utimesSync(join(root, path), 1000 + index, 1000 + index);
    }
  write("var/log/baton-boot.log", ["03:00:00 kubeadm join", ...boot]);
  write("journal", kubelet);
  const refusing = Object.keys(failing).map((name) => `*:${PORTS[name]}/*) printf 000; return 7 ;;`);
  write("script.sh", [
    `curl() { case "$*" in ${refusing.join(" ")} *) printf ${healthy} ;; esac; }`,
    'journalctl() { tail -n "${*: -1}" journal; }',
    'kubeadm() { echo "error: the control plane did not come up"; return 1; }',
    text.replace(/\/(var\/log|var\/lib|etc\/kubernetes)\//g, `${root}/$1/`),
  ]);
  const { stdout, stderr } = spawnSync("bash", ["script.sh"], { cwd: root });
  assert.equal(stderr.toString(), "");
  // Run Command returns no more than this.
  return stdout.subarray(-4096).toString();
}

const logsOf = (machine) => runOnMachine(printLogsScript().text, machine).split("\n");

test("baton logs begins with the line with which a program gave up", () => {
  const usage = Array.from({ length: 40 }, () => "  --some-flag  What it does.");
  const fatal = '{"level":"fatal","ts":"2027","caller":"etcd.go:1","msg":"no data","error":"EIO","stacktrace":"main"}';
  const cases = [
    ["kube-apiserver", [[...chatter(9, "W"), MISSING_FILE]], /open \/etc\/admission\.yaml: no such file/],
    // The kubelet has just started it again.
    ["kube-apiserver", [[gaveUp("stale")], [MISSING_FILE], chatter(3, "W")], /admission\.yaml/],
    ["kube-apiserver", [[klog("E", "no keys at the issuer"), ...chatter(5)]], /: no keys at the issuer$/],
    ["kube-scheduler", [["Error: unknown flag: --nope", ...usage]], /: Error: unknown flag: --nope$/],
    ["kube-controller-manager", [["panic: nil map", ...usage]], /: panic: nil map$/],
    ["etcd", [["flag provided but not defined: -nope", ...usage]], /-nope$/],
    ["etcd", [[fatal]], /: {"level":"fatal","msg":"no data","error":"EIO"}$/],
    ["etcd", [["exec format error"]], /: exec format error$/],
  ];
  for (const [name, containers, cause] of cases) {
    const [first] = logsOf({ failing: { [name]: containers } });
    assert.ok(first.startsWith(`${name} is not healthy: `), first);
    assert.match(first, cause);
  }
});

test("a container that never started gets the kubelet's reason", () => {
  const skipping = (name, error) =>
    klog("E", `"Error syncing pod, skipping" err="${error}" pod="kube-system/${name}-${NODE}"`);
  const kubelet = [
    skipping("kube-apiserver", "RunContainerError: not a directory"),
    skipping("kube-apiserver", "CrashLoopBackOff"),
    skipping("kube-proxy", "ErrImagePull"),
    ...chatter(20, "E"),
  ];
  for (const containers of [[], [[]]])
    assert.match(
      logsOf({ failing: { "kube-apiserver": containers }, kubelet })[0],
      /^kube-apiserver has not started: .*not a directory/,
    );
});

test("when all fail, etcd comes first, and each cause fits in 4 KB beside the kubelet's log", () => {
  const failing = Object.fromEntries(
    STATIC_PODS.map((name) => [name, [[...chatter(50, "E"), gaveUp(`of ${name} ${"x ".repeat(900)}`)]]]),
  );
  const lines = logsOf({ failing, boot: chatter(50), kubelet: [...chatter(50), "the kubelet's last line"] });
  assert.match(lines[0], /^etcd is not healthy: .*of etcd/);
  assert.deepEqual(
    lines.flatMap((line) => /is not healthy: .*err="of (\S+)/.exec(line)?.[1] ?? []),
    STATIC_PODS,
  );
  assert.equal(lines.at(-2), "the kubelet's last line");
});

test("nothing is said of a pod that answers, was stopped on purpose, or has no etcd to wait for yet", () => {
  const failing = { "kube-apiserver": [[MISSING_FILE]] };
  const machines = [
    {},
    { healthy: "401" },
    { failing, manifests: ["etcd"] },
    { failing, manifests: ["kube-apiserver"] },
  ];
  for (const machine of machines) assert.equal(logsOf(machine)[0], "03:00:00 kubeadm join");
});

test("a key, a token or a password that a program quotes is hidden", () => {
  const key = Buffer.alloc(32, "HUSH").toString("base64");
  const quotes = [
    `invalid key ${key}`,
    "token hushhh.hushhushhushhush is unknown",
    "proxy http://me:HUSH@proxy:3128",
    "GET https://example.com/?sig=HUSH&sp=r",
    "Authorization: Bearer HUSH",
    String.raw`-----BEGIN RSA PRIVATE KEY-----\nHUSH`,
    // This one lies across the place where a line is cut.
    `${"x ".repeat(205)}${key}`,
  ];
  for (const text of quotes) {
    const [first] = logsOf({ failing: { "kube-apiserver": [[gaveUp(text)]] } });
    assert.match(first, /\[secret\]/);
    assert.doesNotMatch(first, new RegExp(`hush|${key.slice(0, 8)}`, "i"));
  }
  const flags = [[klog("I", "starting"), klog("I", 'FLAG: --key="HUSH"')]];
  assert.doesNotMatch(logsOf({ failing: { "kube-scheduler": flags } }).join(), /HUSH/);
});

test("when kubeadm fails, the error and the saved log give the API server's output first", async () => {
  for (const { text } of [kubeadmInitScript(aMasterBoot()), joiningScript(aMasterBoot(), "10.20.0.5", "a.b")]) {
    const [call] = /^kubeadm (init|join) [^]*?fail "kubeadm failed\."\W*?}/m.exec(text);
    const failing = { "kube-apiserver": [[...chatter(9, "W"), MISSING_FILE]] };
    const output = runOnMachine(script(step("kubeadm", call)), { failing, kubelet: chatter(20) });
    let saved;
    const { message } = await bootFailure({ store: { saveLog: async (_, log) => (saved = log) } }, NODE, output);
    assert.match(
      message,
      /^master-0-ccccc failed to boot, at the step "kubeadm"\.\n {2}kube-apiserver .*admission\.yaml/,
    );
    assert.match(message, /the control plane did not come up/);
    assert.match(saved, /^kube-apiserver is not healthy: .*admission\.yaml/);
  }
});

test("a machine that left no log is not said to have one", async () => {
  const { message } = await bootFailure({ store: { saveLog: async () => undefined } }, NODE, "", "it is gone");
  assert.equal(message, "master-0-ccccc did not become healthy: it is gone.");
});
