import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, test } from "node:test";
import { parse } from "yaml";
import { compiledFile, PACKAGE_ROOT } from "../../sandbox/support/paths";

function inFolder(t, files = {}) {
  const cwd = mkdtempSync(join(tmpdir(), "baton-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  return {
    baton: (...args) => spawnSync(process.execPath, [compiledFile("cli/main.js"), ...args], { cwd, encoding: "utf8" }),
    read: (name) => readFileSync(join(cwd, name), "utf8"),
    list: () => readdirSync(cwd),
  };
}

test("init writes a stack that passes, and a pipeline for it, and adds to .gitignore", (t) => {
  const { baton, read } = inFolder(t, { ".gitignore": "mine\nnode_modules/" });
  assert.equal(baton("init", "--stack", "prod-weu", "--pipeline", "azure").status, 0);
  assert.equal(baton("check", "Pulumi.prod-weu.yaml").status, 0);
  assert.match(read("azure-pipelines.yaml"), /STACK: "prod-weu"/);
  assert.equal(read(".gitignore"), "mine\nnode_modules/\nkubeconfig\nPulumi.sandbox.yaml\n");
});

test("init writes nothing beside a file of its own names, or for a name that no cluster can have", (t) => {
  const { baton, read, list } = inFolder(t, { "index.ts": "mine" });
  assert.match(baton("init").stderr, /file-exists: This folder already has index\.ts/);
  assert.match(baton("init", "--stack", "../x").stderr, /--stack is "\.\.\/x", but/);
  assert.deepEqual([list(), read("index.ts")], [["index.ts"], "mine"]);
});

test("import reads what PowerShell and Windows editors save", (t) => {
  const model = { properties: { agentPoolProfiles: [{ name: "a", count: 7, vmSize: "Standard_D2_v3", distro: "x" }] } };
  const text = `\uFEFF${JSON.stringify(model, undefined, 2).replaceAll("\n", "\r\n")}`;
  const files = { bom: text, le: Buffer.from(text, "utf16le"), be: Buffer.from(text, "utf16le").swap16() };
  const { baton } = inFolder(t, files);
  for (const name of Object.keys(files)) {
    const { stdout, stderr } = baton("import", name, "--location", "westeurope", "--kubernetes-version", "1.35.9");
    assert.match(stdout, /^config:\n[^]*count: 7/);
    assert.match(stderr, /^left behind: properties\.agentPoolProfiles\[0\]\.distro: /);
  }
});

const TOKEN = "the-job's-token";
const BRANCH = "baton/bump-prod";
const PLAN = "Replaces 3 machines. $(touch ran) `touch ran` ##vso[task.complete]";

// Each fake notes its arguments. A command of Baton exits as EXIT_name says, and edits the file if EDITS names it.
const FAKES = {
  npx: `name=$2; if [ "$2" = bump ]; then name=$3; fi
    if [[ " $EDITS " = *" $name "* ]]; then cat ../added >>Pulumi.prod.yaml; fi
    if [ "$name" = plan ]; then echo "$PLAN"; fi
    if [ "$name" = check ]; then cat "$3" kubeconfig; echo "$ARM_SUBSCRIPTION_ID"; fi
    code=EXIT_$name; exit "\${!code:-0}"`,
  gh: `if [ -n "$API_IS_DOWN" ]; then exit 1; fi
    if [ "$2" = list ]; then jq --raw-output "\${!#}" <<<"$OPEN"; else cat "\${!#}" >../sent; fi`,
  curl: `if [ "$(cat)" != "Authorization: Bearer $TOKEN" ] || [ -n "$API_IS_DOWN" ]; then exit 22; fi
    for each; do if [[ $each = @*.json ]]; then tee ../sent <"\${each#@}" | jq '.pullRequestId = 7'; exit; fi; done
    jq '{count: length}' <<<"$OPEN"`,
  npm: `cat package.json >../sent`,
  az: `echo subscription`,
  git: `PATH=\${PATH#*:} exec git "$@"`,
};

const SERVICES = {
  "github-actions": {
    shell: ["-eo", "pipefail"],
    merge: { GITHUB_EVENT_NAME: "push" },
    timer: { GITHUB_EVENT_NAME: "schedule" },
    notice: /^::notice::The cluster is healthy/,
    opening: /^gh pr create --head baton\/bump-prod --base main /,
  },
  "azure-pipelines": {
    shell: [],
    merge: { BUILD_REASON: "BatchedCI" },
    timer: { BUILD_REASON: "Schedule" },
    notice: /^##vso\[task\.logissue type=warning\]The cluster is healthy/,
    opening: /^curl .*--json @request\.json collection\/_apis\/git\/repositories\/ours\/pullRequests\?/,
  },
};

const pipelineOf = (service) => readFileSync(join(PACKAGE_ROOT, "examples/pipelines", `${service}.yaml`), "utf8");

function scriptsIn(value) {
  if (typeof value !== "object" || value === null) return [];
  const script = value.run ?? value.bash ?? value.inputs?.inlineScript;
  if (typeof script === "string") return [[value.name ?? value.displayName, script]];
  return Object.values(value).flatMap(scriptsIn);
}

/** A real checkout, whose remote is a folder beside it. */
function runnerOf(t, service, encode = (text) => Buffer.from(text)) {
  const root = mkdtempSync(join(tmpdir(), "baton-"));
  t.after(() => rmSync(root, { recursive: true }));
  const cwd = join(root, "checkout");
  const read = (name) => readFileSync(join(root, name), "utf8");
  for (const folder of ["bin", "checkout"]) mkdirSync(join(root, folder));
  for (const [name, script] of Object.entries(FAKES))
    writeFileSync(join(root, "bin", name), `#!/usr/bin/env bash\necho "${name} $*" >>../calls\n${script}\n`, {
      mode: 0o755,
    });
  writeFileSync(join(root, "added"), encode("# newer\n"));
  writeFileSync(join(cwd, "Pulumi.prod.yaml"), encode("config:\n"));
  const base = { PATH: process.env.PATH, HOME: root, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args) => spawnSync("git", args, { cwd, env: base }).stdout;
  git("init", "--bare", "../remote");
  git("init", "--initial-branch=main");
  git("remote", "add", "origin", "../remote");
  git("add", ".");
  git("-c", "user.name=a", "-c", "user.email=a@example.invalid", "commit", "--message=First");
  git("push", "origin", "main");

  const scripts = new Map(scriptsIn(parse(pipelineOf(service))));
  const step = (name, variables, folder = cwd) => {
    const env = {
      ...base,
      ...{ PATH: `${join(root, "bin")}:${base.PATH}`, STACK: "prod", OPEN: "[]", TOKEN, GH_TOKEN: TOKEN, PLAN },
      ...{ GITHUB_OUTPUT: join(root, "output"), SYSTEM_COLLECTIONURI: "collection/", BUILD_REPOSITORY_ID: "ours" },
      ...variables,
    };
    writeFileSync(join(root, "calls"), "");
    const result = spawnSync("bash", [...SERVICES[service].shell, "-c", scripts.get(name)], { cwd: folder, env });
    assert.ok(!read("calls").includes(TOKEN), "a command line holds the token");
    return { status: result.status, stdout: String(result.stdout), calls: read("calls").split("\n").slice(0, -1) };
  };
  const weekly = (variables) => {
    git("checkout", "--force", "--detach", "origin/main");
    writeFileSync(join(root, "output"), "");
    const steps = [step("Pin newer versions", variables)];
    // On GitHub, another job takes over with a checkout of its own, and only if the first says so.
    if (service === "github-actions") git("checkout", "--force");
    if (service !== "github-actions" || read("output") === "changed=true\n")
      steps.push(step("Open or update the pull request", variables));
    const calls = steps.flatMap((each) => each.calls);
    const opened = calls.filter((call) => SERVICES[service].opening.test(call)).length;
    return { statuses: steps.map(({ status }) => status), calls, opened };
  };
  const pushed = (branch) => git("--git-dir=../remote", "show", `${branch}:Pulumi.prod.yaml`);
  const commit = (files) => {
    for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
    git("add", ".");
    git("-c", "user.name=a", "-c", "user.email=a@example.invalid", "commit", "--message=Next");
  };
  return { root, cwd, git, commit, read, step, weekly, pushed, sent: () => read("sent") };
}

for (const [service, { merge, timer, notice }] of Object.entries(SERVICES))
  describe(`the scripts of ${service}.yaml`, () => {
    const [repair, upgrade] = ["npx baton repair --stack prod", "npx baton upgrade --yes --stack prod"];

    test("upgrade after a merge, and take an unfinished upgrade for a success, with a notice", (t) => {
      const { step } = runnerOf(t, service);
      for (const [code, expected] of Object.entries({ 0: 0, 1: 1, 2: 1, 3: 0, 137: 1 })) {
        const { status, stdout, calls } = step("Repair and upgrade", { ...merge, EXIT_upgrade: code });
        assert.deepEqual([status, calls, notice.test(stdout)], [expected, [upgrade], code === "3"], code);
      }
    });

    test("both repair and upgrade every hour, and fail if either does", (t) => {
      const { step } = runnerOf(t, service);
      for (const [codes, expected] of Object.entries({ "0 0": 0, "0 3": 0, "0 1": 1, "1 0": 1, "1 3": 1, "3 0": 1 })) {
        const [EXIT_repair, EXIT_upgrade] = codes.split(" ");
        const { status, calls } = step("Repair and upgrade", { ...timer, EXIT_repair, EXIT_upgrade });
        assert.deepEqual([status, calls], [expected, [repair, upgrade]], codes);
      }
    });

    test("bump the image after the profile, and propose nothing if the file is unchanged", (t) => {
      const { weekly, pushed } = runnerOf(t, service);
      const { statuses, calls } = weekly({});
      assert.deepEqual(
        calls.filter((call) => !call.startsWith("git diff")),
        ["patch", "profile", "image"].map((what) => `npx baton bump ${what} --stack prod`),
      );
      assert.deepEqual([Math.max(...statuses), pushed(BRANCH).length], [0, 0]);
      assert.equal(weekly({ EXIT_image: "1" }).statuses[0], 1);
    });

    test("open one pull request, and update that in the next week", (t) => {
      const { weekly, pushed, sent } = runnerOf(t, service);
      const first = weekly({ EDITS: "patch" });
      assert.deepEqual([first.statuses, first.opened, String(pushed(BRANCH))], [[0, 0], 1, "config:\n# newer\n"]);
      assert.match(sent(), /The weekly run of baton bump/);
      const second = weekly({ EDITS: "patch image", OPEN: '[{ "number": 7, "isCrossRepository": false }]' });
      assert.deepEqual([second.statuses, second.opened], [[0, 0], 0]);
      assert.deepEqual([pushed(BRANCH), pushed("main")].map(String), ["config:\n# newer\n# newer\n", "config:\n"]);
    });

    test("propose the other bumps when one fails, and fail", (t) => {
      const { statuses, opened } = runnerOf(t, service).weekly({ EDITS: "image", EXIT_patch: "1" });
      assert.deepEqual([statuses, opened], [[1, 0], 1]);
    });

    test("fail, and open none, if the open pull requests cannot be listed", (t) => {
      const { statuses, opened } = runnerOf(t, service).weekly({ EDITS: "patch", API_IS_DOWN: "yes" });
      assert.deepEqual([statuses[1] > 0, opened], [true, 0]);
    });

    test("keep the line endings and the encoding of the file", (t) => {
      for (const encoding of ["utf8", "utf16le"]) {
        const encode = (text) => Buffer.from(text.replaceAll("\n", "\r\n"), encoding);
        const { weekly, pushed } = runnerOf(t, service, encode);
        weekly({ EDITS: "patch" });
        assert.deepEqual(pushed(BRANCH), encode("config:\n# newer\n"), encoding);
      }
    });
  });

test("on GitHub, the weekly pull request carries its plan, also a refused one, and is never a fork's", (t) => {
  const { weekly, sent } = runnerOf(t, "github-actions");
  const fork = { number: 9, isCrossRepository: true };
  const refused = weekly({ EDITS: "patch", EXIT_plan: "1", OPEN: JSON.stringify([fork]) });
  assert.deepEqual([refused.statuses, refused.opened, sent().endsWith(`\n\n${PLAN}\n`)], [[1, 0], 1, true]);
  const OPEN = JSON.stringify([fork, { number: 7, isCrossRepository: false }]);
  assert.equal(weekly({ EDITS: "patch", OPEN }).calls.at(-1), "gh pr edit 7 --body-file bump.md");
});

/** A branch that edits the stack file and the packages, and is behind main. */
function pullRequestOn(t, service) {
  const runner = runnerOf(t, service);
  const { git, commit } = runner;
  commit({ "package.json": "of main", "Pulumi.prod.yaml": "config:\n\n\n\n" });
  git("checkout", "-b", "proposed");
  commit({ "package.json": "of the pull request", "Pulumi.prod.yaml": "config:\n\n\n\n# proposed\n" });
  git("checkout", "main");
  commit({ "Pulumi.prod.yaml": "# merged since\nconfig:\n\n\n\n" });
  git("push", "origin", "main");
  return runner;
}

const MERGED = "# merged since\nconfig:\n\n\n\n# proposed\n";

test("on GitHub, a review reads the stack file as it would be after the merge, and fails on a refusal", (t) => {
  const { git, read, step } = pullRequestOn(t, "github-actions");
  git("worktree", "add", "../proposed", "proposed");
  const variables = { READER_KUBECONFIG: TOKEN, ARM_SUBSCRIPTION_ID: "subscription" };
  assert.equal(step("Review the stack file", variables).status, 0);
  assert.deepEqual(
    [read("checkout/plan.md"), read("checkout/package.json")],
    [`${MERGED}${TOKEN}subscription\n`, "of main"],
  );
  assert.equal(step("Review the stack file", { ...variables, EXIT_check: "1" }).status, 1);
});

test("on Azure, a review installs main's packages, and takes a secret that is not set for no kubeconfig", (t) => {
  const { root, cwd, git, read, step, sent } = pullRequestOn(t, "azure-pipelines");
  git("-c", "user.name=a", "-c", "user.email=a@example.invalid", "merge", "--no-edit", "proposed");
  const folders = { AGENT_TEMPDIRECTORY: root, BUILD_SOURCESDIRECTORY: cwd };
  assert.deepEqual([step("Install Baton from main", folders).status, sent()], [0, "of main"]);
  const review = (variables) => step("Review the stack file", { ...folders, ...variables }, join(root, "base")).status;
  assert.deepEqual(
    [review({ READER_KUBECONFIG: TOKEN }), read("base/plan.md")],
    [0, `${MERGED}${TOKEN}subscription\n`],
  );
  assert.deepEqual(
    [review({ READER_KUBECONFIG: "$(READER_KUBECONFIG)" }), read("base/plan.md")],
    [0, `${MERGED}subscription\n`],
  );
  assert.equal(review({ READER_KUBECONFIG: TOKEN, EXIT_check: "1" }), 1);
});

test("a pull request's job has the reader's credentials alone, and runs Baton from main", () => {
  const [github, azure] = Object.keys(SERVICES).map((service) => parse(pipelineOf(service)));
  const { review, comment, update, bump } = github.jobs;
  const namesIn = (value) => [...new Set(JSON.stringify(value).match(/\b(secrets|vars)\.\w+/g))].sort();
  assert.deepEqual(namesIn([github.env, review, comment]), [
    "secrets.READER_KUBECONFIG",
    "vars.ARM_READER_CLIENT_ID",
    "vars.ARM_SUBSCRIPTION_ID",
    "vars.ARM_TENANT_ID",
  ]);
  assert.deepEqual([review.permissions, review.environment], [{ contents: "read", "id-token": "write" }, undefined]);
  assert.deepEqual([update.environment, bump.environment], ["cluster", "cluster"]);
  assert.deepEqual(Object.keys(github.on), ["pull_request_target", "push", "schedule"]);
  assert.ok(update.if.startsWith("github.event_name != 'pull_request_target' && "));
  assert.deepEqual(review.steps[0].with, { ref: "main", path: "base", "persist-credentials": false });
  assert.deepEqual(
    review.steps.filter(({ run }) => run).map((step) => step["working-directory"]),
    ["base", "base"],
  );

  const [stage, ...others] = azure.stages;
  const { steps } = stage.jobs[0];
  assert.deepEqual(
    [stage, ...others].map(({ variables }) => variables[0].group),
    ["cluster-reader", "cluster", "cluster"],
  );
  assert.deepEqual(
    steps.flatMap(({ inputs }) => inputs?.azureSubscription ?? []),
    ["cluster-reader"],
  );
  assert.deepEqual(
    steps.slice(-2).map((step) => (step.inputs ?? step).workingDirectory),
    Array(2).fill("$(Agent.TempDirectory)/base"),
  );
  assert.doesNotMatch(JSON.stringify([review, comment, stage]), /pulumi\/|PULUMI_/);
});

test("on Azure, a plan is posted as it is, and stays out of the log", (t) => {
  const { cwd, step, sent } = runnerOf(t, "azure-pipelines");
  const post = () => step("Post the plan, also when it is refused");
  assert.deepEqual(post(), { status: 0, stdout: "", calls: [] });
  writeFileSync(join(cwd, "plan.md"), PLAN);
  const { status, stdout } = post();
  assert.deepEqual([status, stdout, JSON.parse(sent())], [0, "", { comments: [{ content: PLAN }] }]);
});

test("each pipeline's conditions name its weekly schedule, and no script has a value pasted into it", () => {
  const [github, azure] = Object.keys(SERVICES).map((service) => parse(pipelineOf(service)));
  const { cron } = github.on.schedule[1];
  assert.ok(github.jobs.update.if.endsWith(`!= '${cron}'`) && github.jobs.bump.if.endsWith(`== '${cron}'`));
  const [, update, bump] = azure.stages;
  const isWeekly = `(variables['Build.CronSchedule.DisplayName'], '${azure.schedules[1].displayName}')`;
  assert.ok(update.condition.includes(`ne${isWeekly}`) && bump.condition === `eq${isWeekly}`);
  assert.ok(azure.schedules.every(({ always }) => always));
  for (const [, script] of scriptsIn([github, azure])) assert.doesNotMatch(script, /\$\{\{|\$\([\w.]+\)/);
});
