import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { stringify } from "yaml";
import { checkStackFile } from "../../../model/commands/check";
import { secretTextsIn } from "../../../model/config/secure-values";
import { StackFile } from "../../../model/config/stack-file";
import { attached, detach } from "../../../model/spec/attachments";
import { revisionsOf } from "../../../model/spec/revision";
import { errorsIn } from "../../../model/util/finding";
import { aSpec, filesOf, NOW, stackKeys, withPool } from "../../support/model";

const SSH_KEY = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5${"B".repeat(48)}`;
const SECRETS = ["./smoke.sh --token HUSH", `${SSH_KEY} someone@laptop`];
const SETTINGS = {
  tags: { team: "shop" },
  upgradeSettings: { healthCheckCommand: SECRETS[0] },
  sshPublicKey: SECRETS[1],
  ...withPool({ preJoinScriptFile: "join.sh" }),
};
const SPEC = aSpec(SETTINGS, { "join.sh": "login --password HUSH\n" });

test("a detached spec holds no secret and no script, and gives the same machines", () => {
  const { spec, attachments } = detach(SPEC, SECRETS, "salt");
  assert.doesNotMatch(JSON.stringify(spec), /HUSH|BBBB/);
  assert.equal(spec.nodePools.apps.tags.team, "shop");
  assert.deepEqual(revisionsOf(spec), revisionsOf(SPEC));
  assert.deepEqual(attached(spec, attachments), { ...SPEC, revisions: revisionsOf(SPEC) });
});

test("a digest depends on its salt, and a spec with no attachment is stored as it always was", () => {
  assert.notEqual(detach(SPEC, SECRETS, "one").spec.sshPublicKey, detach(SPEC, SECRETS, "two").spec.sshPublicKey);
  assert.deepEqual(detach(aSpec(), [], "salt"), { spec: aSpec(), attachments: {} });
});

describe("a secure value", () => {
  const SECURE = { secure: "v1:AAAA:BBBB" };
  const fileWith = (keys) => {
    const { location, ...own } = stackKeys(keys);
    const config = Object.fromEntries(Object.entries(own).map(([key, value]) => [`baton:${key}`, value]));
    return new StackFile(
      stringify({ config: { "azure-native:location": location, ...config } }, { aliasDuplicateObjects: false }),
    );
  };
  const errorsFor = (keys) =>
    errorsIn(checkStackFile({ file: fileWith(keys), stackName: "prod", files: filesOf(), now: NOW }));

  test("passes baton check wherever it can stay secret", () => {
    const inherited = { upgradeSettings: { healthCheckCommand: SECURE } };
    assert.deepEqual(
      errorsFor({ ...inherited, sshPublicKey: SECURE, controlPlane: inherited, ...withPool(inherited) }),
      [],
    );
  });

  for (const [path, keys] of Object.entries({
    "baton:controlPlane.apiServerArgs.oidc-client-id": {
      controlPlane: { apiServerArgs: { "oidc-client-id": SECURE } },
    },
    "baton:apiServer.authorizedIpRanges[0]": { apiServer: { authorizedIpRanges: [SECURE] } },
    "baton:tags.billing": { tags: { billing: SECURE } },
    "baton:nodePools.apps.tags.billing": withPool({ tags: { billing: SECURE } }),
    "baton:nodePools.apps.vmSize": withPool({ vmSize: SECURE }),
  })) {
    test(`is refused once, as ${path}`, () => {
      assert.deepEqual(
        errorsFor(keys).map((finding) => [finding.rule, finding.path]),
        [["secret-setting", path]],
      );
    });
  }

  test("is found by its place in the file or, if the file does not have it, by its key", () => {
    const checking = (healthCheckCommand) => ({ upgradeSettings: { healthCheckCommand } });
    const keys = {
      nodePools: { apps: checking("one"), batch: checking("two") },
      controlPlane: { vmSize: "three", ...checking("four") },
    };
    const file = fileWith(withPool(checking(SECURE)));
    assert.deepEqual(secretTextsIn(keys, ["nodePools", "controlPlane"], file), ["one", "four"]);
  });
});
