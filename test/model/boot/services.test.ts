// The programs that stay on a machine, run for real with fakes for kubectl and curl.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { BACKUP_SCRIPT } from "../../../model/boot/backup";
import { CREDENTIAL_SCRIPT } from "../../../model/boot/image-pulls";
import { installScript } from "../../../model/boot/master";
import { approverScript, ownCertificateStep } from "../../../model/boot/serving-certificates";
import { workerScript } from "../../../model/boot/worker";
import { aMasterBoot, aSpec, aWorkerBoot } from "../../support/model";

const root = mkdtempSync(join(tmpdir(), "baton-services-"));
after(() => rmSync(root, { recursive: true }));

/** Gives the script's result, and the lines that the fakes wrote to `calls`. */
function runWith(script, programs, { args = [], input = "" } = {}) {
  const cwd = mkdtempSync(join(root, "run-"));
  for (const [name, body] of Object.entries({ ...programs, script }))
    writeFileSync(join(cwd, name), name === "script" ? body : `#!/bin/bash\n${body}`, { mode: 0o755 });
  const env = { PATH: `${cwd}:${process.env.PATH}` };
  const result = spawnSync("./script", args, { cwd, env, input, encoding: "utf8" });
  return { ...result, calls: existsSync(join(cwd, "calls")) ? readFileSync(join(cwd, "calls"), "utf8") : "" };
}

describe("a kubelet's request for a serving certificate", () => {
  const NODE = "apps-bbbbb-000001";
  const isApproved = ({ user = NODE, subject = user, address = "10.20.0.9", names = `DNS:${user},IP:${address}` }) => {
    const request = execFileSync(
      "openssl",
      [
        ..."req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout".split(" "),
        ...[join(root, "key"), "-subj", `/O=system:nodes/CN=system:node:${subject}`],
        ...["-addext", `subjectAltName=${names}`],
      ],
      { stdio: "pipe" },
    );
    const kubectl = `case "$1 $2 $3" in
      "get csr --watch") printf '%s\\n' 'Approved|csr-old' '|csr-new' ;;
      "get csr "*) echo "${request.toString("base64")} system:node:${user}" ;;
      "get node "*) printf ${address} ;;
      "get nodes "*) printf '10.20.0.4 10.20.0.5 ' ;;
      *) echo "$*" >>calls ;;
    esac`;
    const { calls } = runWith(approverScript(aMasterBoot()), { kubectl });
    assert.match(calls, /^(certificate approve csr-new\n)?$/);
    return calls !== "";
  };

  test("is approved for a worker's own name and address", () => assert.equal(isApproved({}), true));
  for (const [what, request] of Object.entries({
    "another name as well": { names: `DNS:${NODE},DNS:kubernetes.default,IP:10.20.0.9` },
    "another address": { names: `DNS:${NODE},IP:10.20.0.10` },
    "another node's subject": { subject: "apps-bbbbb-000002" },
    "a control plane node's address": { address: "10.20.0.5" },
    "the endpoint's address": { address: "203.0.113.10" },
    "the API's Service address": { address: "100.65.0.1" },
    "a node that is no pool's": { user: "kubernetes" },
  }))
    test(`is not for ${what}`, () => assert.equal(isApproved(request), false));
});

test("a control plane node's kubelet serves under its node's user name, and cannot sign in with that", () => {
  const folder = mkdtempSync(join(root, "pki-"));
  const issue = ownCertificateStep({ name: "master-0-bbbbb", address: "10.20.0.4" });
  const makeCa = "openssl req -x509 -newkey ed25519 -noenc -subj /CN=ca -keyout ca.key -out ca.crt";
  const text = ["begin() { :; }", makeCa, issue.replaceAll(/\/(var\/lib\/kubelet|etc\/kubernetes)\/pki/g, ".")];
  execFileSync("bash", ["-ec", text.join("\n")], { cwd: folder, stdio: "pipe" });
  const { subject, subjectAltName, keyUsage } = new X509Certificate(readFileSync(join(folder, "kubelet.crt")));
  assert.equal(subject, "O=system:nodes\nCN=system:node:master-0-bbbbb");
  assert.equal(subjectAltName, "DNS:master-0-bbbbb, IP Address:10.20.0.4");
  const serverAuth = "1.3.6.1.5.5.7.3.1";
  assert.deepEqual(keyUsage, [serverAuth]);
});

test("a pull from a container registry trades the identity's token for a password, on no command line", () => {
  const curl = `echo "$*" >>calls
    case "$*" in
      *oauth2/token) echo '{"access_token": "PRIVATE-token"}' ;;
      *) [ "$(cat)" = "grant_type=access_token&service=shop.azurecr.io&access_token=PRIVATE-token" ] && echo '{"refresh_token":"PRIVATE-password"}' ;;
    esac`;
  const input = '{"kind":"CredentialProviderRequest","image":"shop.azurecr.io/web:1"}';
  const { stdout, calls } = runWith(CREDENTIAL_SCRIPT, { curl }, { args: ["client"], input });
  assert.equal(JSON.parse(stdout).auth["shop.azurecr.io"].password, "PRIVATE-password");
  assert.match(calls, /client_id=client[^]*https:\/\/shop\.azurecr\.io\/oauth2\/exchange/);
  assert.doesNotMatch(calls, /PRIVATE/);
});

describe("by default", () => {
  const [master, worker] = [installScript(aMasterBoot()).text, workerScript(aWorkerBoot())];

  test("pods are kept from the control plane nodes' identity, and from every machine's protected settings", () => {
    assert.match(master, /-t raw -I PREROUTING -d 169\.254\.169\.254 -j DROP/);
    for (const text of [master, worker]) assert.match(text, /PREROUTING -d 168\.63\.129\.16 -p tcp --dport 80 -j DROP/);
  });

  test("containers get a million open files, and thousands of inotify instances", () => {
    for (const text of [master, worker]) {
      assert.match(text, /^LimitNOFILE=1048576$/m);
      assert.match(text, /^fs\.inotify\.max_user_instances = 8192$/m);
    }
  });

  test("no SSH server runs, unless people are given a key", () => {
    const sshPublicKey = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5${"A".repeat(48)} someone`;
    const masked = [master, worker, workerScript(aWorkerBoot(aSpec({ sshPublicKey })))].map((text) =>
      /systemctl mask .*ssh\.service/.test(text),
    );
    assert.deepEqual(masked, [true, true, false]);
  });
});

describe("a scheduled snapshot", () => {
  const nameAt = (minutes) =>
    new Date(Date.now() + minutes * 60_000)
      .toISOString()
      .replace(/[-:]|\..*/g, "")
      .replace("T", "-");
  const isTakenBeside = (...minutes) => {
    const blobs = minutes.map((each) => `<Name>prod/${nameAt(each)}</Name>`).join("");
    // As the real one does, it reads its config. Otherwise the script's write to it may meet a closed pipe.
    const curl = `[[ $* != *"--config -"* ]] || cat >/dev/null
    case "$*" in
      *maintenance/status*) echo '{"member_id": "1", "leader": "1"}' ;;
      *maintenance/snapshot*) echo snapshot >>calls ;;
      *comp=list*) echo '${blobs}' ;;
    esac`;
    const kubectl = `case "$2" in secret) echo ${btoa("https://storage sig prod/ 60 30\n")} ;; *) echo v1.35.9 ;; esac`;
    return runWith(BACKUP_SCRIPT, { curl, kubectl }).calls !== "";
  };

  test("is due by the newest snapshot that is not dated in the future", () => {
    assert.deepEqual([isTakenBeside(-10), isTakenBeside(-90), isTakenBeside(-90, 100_000)], [false, true, true]);
  });
});
