import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, test } from "node:test";
import { parse } from "yaml";
import { PACKAGE_ROOT } from "../../sandbox/support/paths";

const TOKEN = "the-job's-token";
const BRANCH = "baton/bump";
const PLAN = "Replaces 3 machines. $(touch ran) `touch ran` ##vso[task.complete]";

// Each fake notes its arguments. A command of Baton exits as EXIT_name says, and edits the file if EDITS names it.
const FAKES = {
  npx: `name=$2; if [ "$2" = bump ]; then name=$3; fi
    if [[ " $EDITS " = *" $name "* ]]; then cat ../added >>Pulumi.prod.yaml; fi
    if [ "$name" = plan ]; then echo "$PLAN"; fi
    if [ "$name" = check ]; then cat "$3" kubeconfig; echo "$ARM_SUBSCRIPTION_ID"; fi
    if [ "$name" = status ]; then echo "$STATUS"; fi
    if [ "$name" = upgrade ]; then cat Pulumi.prod.yaml >../applied; fi
    code=EXIT_$name; exit "\${!code:-0}"`,
  gh: `if [ -n "$API_IS_DOWN" ]; then exit 1; fi
    if [ "$1" = api ]; then echo "$APPROVALS"; exit; fi
    if [ "$2" = list ]; then jq --raw-output "\${!#}" <<<"$OPEN"; else cat "\${!#}" >../sent; fi`,
  curl: `if [ "$(cat)" != "Authorization: Bearer $TOKEN" ] || [ -n "$API_IS_DOWN" ]; then exit 22; fi
    for each; do if [[ $each = @*.json ]]; then tee ../sent <"\${each#@}" | jq '.pullRequestId = 7'; exit; fi; done
    jq '{count: length}' <<<"$OPEN"`,
  npm: `cat package.json >../sent || true`,
  az: `echo subscription`,
  git: `PATH=\${PATH#*:} exec git "$@"`,
};

const SERVICES = {
  "github-actions": {
    shell: ["-eo", "pipefail"],
    merge: { GITHUB_EVENT_NAME: "push" },
    timer: { GITHUB_EVENT_NAME: "schedule" },
    notice: /^::notice::The cluster is healthy/,
    opening: /^gh pr create --head baton\/bump --base main /,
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

const stagesOf = ({ stages }) => stages.flatMap((each) => (each.stage ? each : Object.values(each)[0]));

function scriptsIn(value) {
  if (typeof value !== "object" || value === null) return [];
  const script = value.run ?? value.bash ?? value.inputs?.inlineScript;
  if (typeof script === "string") return [[value.displayName ?? value.name, script]];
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
      ...{
        PATH: `${join(root, "bin")}:${base.PATH}`,
        STACK: "prod",
        STACKS: "prod",
        OPEN: "[]",
        TOKEN,
        GH_TOKEN: TOKEN,
        PLAN,
      },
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
    return String(git("rev-parse", "HEAD")).trim();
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

    test("keep a later stack at the commit that was promoted to it, if that has been on main", (t) => {
      const { step, commit, git, read } = runnerOf(t, service);
      const promoted = commit({ "Pulumi.prod.yaml": "promoted" });
      git("checkout", "-b", "other");
      const stray = commit({ "Pulumi.prod.yaml": "never reviewed" });
      git("checkout", "main");
      commit({ "Pulumi.prod.yaml": "not approved" });
      const hourly = (status) => {
        const { status: code, calls } = step("Repair and upgrade", {
          ...timer,
          STACKS: "dev prod",
          STATUS: JSON.stringify(status),
          EXIT_status: "1",
        });
        git("checkout", "main");
        return [code, calls.filter((call) => [repair, upgrade].includes(call)).length];
      };
      assert.deepEqual([hourly({ update: { commit: promoted } }), read("applied")], [[0, 2], "promoted"]);
      assert.deepEqual(hourly([{ update: { commit: promoted } }]), [0, 2]);
      for (const status of [
        { update: { commit: stray } },
        { update: { commit: "--help" } },
        { update: {} },
        { error: { kind: "no-cluster" } },
      ])
        assert.deepEqual(hourly(status), [0, 0], JSON.stringify(status));
      for (const status of [{ error: { kind: "failed" } }, undefined]) assert.deepEqual(hourly(status ?? ""), [1, 0]);
    });

    test("ask to promote the first stack that has changed, once those before it are healthy at that commit", (t) => {
      const { step, commit, root } = runnerOf(t, service);
      const old = commit({ "Pulumi.dev.yaml": "a", "Pulumi.staging.yaml": "a", "index.ts": "a" });
      const shared = commit({ "index.ts": "b" });
      const now = commit({ "Pulumi.prod.yaml": "b", "README.md": "b" });
      const at = (id, rest = {}) => ({ commit: id, hasReachedCommit: true, health: "healthy", ...rest });
      const nextOf = (dev, staging, prod) => {
        writeFileSync(join(root, "output"), "");
        const stacks = Object.entries({ dev, "acme/staging": staging, prod }).map(([stack, row]) => ({
          stack,
          ...row,
        }));
        const { status, stdout } = step("Find the stack to promote", {
          STACKS: "dev staging prod",
          STATUS: JSON.stringify({ stacks }),
          EXIT_status: "1",
        });
        assert.equal(status, 0);
        return /(?:^stack=|isOutput=true\])(.+)/m.exec(stdout + readFileSync(join(root, "output")))?.[1];
      };
      assert.deepEqual(
        [
          nextOf(at(now), at(old), at(old)),
          nextOf(at(shared), at(shared), at(shared)),
          nextOf(at(now), at(now), { error: { kind: "no-cluster" } }),
          nextOf(at(now), at(now), at(now)),
        ],
        ["staging", "prod", "prod", undefined],
      );
      for (const dev of [
        at(old),
        at(now, { hasReachedCommit: false }),
        at(now, { health: "degraded" }),
        { error: { kind: "failed" } },
      ])
        assert.equal(nextOf(dev, at(old), at(old)), undefined, JSON.stringify(dev));
      assert.deepEqual(
        ["0", "3", "1"].map((EXIT_upgrade) => step("Promote", { EXIT_upgrade }).status),
        [0, 0, 1],
      );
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

test("on GitHub, an environment that has asked nobody is no approval", (t) => {
  const { step } = runnerOf(t, "github-actions");
  const answer = (state, name) => [{ state, environments: [{ name }] }];
  const answers = [answer("approved", "promotion"), [], answer("rejected", "promotion"), answer("approved", "cluster")];
  assert.deepEqual(
    answers.map((each) => step("Require an approval", { APPROVALS: JSON.stringify(each) }).status),
    [0, 1, 1, 1],
  );
});

test("on GitHub, the weekly pull request carries its plan, also a refused one, and is never a fork's", (t) => {
  const { weekly, sent } = runnerOf(t, "github-actions");
  const fork = { number: 9, isCrossRepository: true };
  const refused = weekly({ EDITS: "patch", EXIT_plan: "1", OPEN: JSON.stringify([fork]) });
  assert.deepEqual([refused.statuses, refused.opened, sent().endsWith(`\n\n${PLAN}\n`)], [[1, 0], 1, true]);
  const OPEN = JSON.stringify([fork, { number: 7, isCrossRepository: false }]);
  assert.equal(weekly({ EDITS: "patch", OPEN }).calls.at(-1), "gh pr edit 7 --body-file bump.md");
});

/** A branch that edits one stack's file, and perhaps files that the stacks share, and is behind main. */
function pullRequestOn(t, service, shared = {}) {
  const runner = runnerOf(t, service);
  const { git, commit } = runner;
  commit({ "package.json": "of main", "Pulumi.dev.yaml": "unchanged\n", "Pulumi.prod.yaml": "config:\n\n\n\n" });
  git("checkout", "-b", "proposed");
  commit({ ...shared, "Pulumi.prod.yaml": "config:\n\n\n\n# proposed\n" });
  git("checkout", "main");
  commit({ "Pulumi.prod.yaml": "# merged since\nconfig:\n\n\n\n" });
  git("push", "origin", "main");
  return runner;
}

const MERGED = "\n## Stack prod\n\n# merged since\nconfig:\n\n\n\n# proposed\n";

test("on GitHub, a review reads the stack file as it would be after the merge, and fails on a refusal", (t) => {
  const { git, read, step } = pullRequestOn(t, "github-actions");
  git("worktree", "add", "../proposed", "proposed");
  const variables = { READER_KUBECONFIG: TOKEN, ARM_SUBSCRIPTION_ID: "subscription" };
  assert.equal(step("Review each changed stack", variables).status, 0);
  assert.deepEqual(
    [read("checkout/plan.md"), read("checkout/package.json")],
    [`${MERGED}${TOKEN}subscription\n`, "of main"],
  );
  assert.equal(step("Review each changed stack", { ...variables, EXIT_check: "1" }).status, 1);
});

test("on Azure, a review installs main's packages, and takes a secret that is not set for no kubeconfig", (t) => {
  const { root, cwd, git, read, step, sent } = pullRequestOn(t, "azure-pipelines", {
    "package.json": "of the pull request",
  });
  git("-c", "user.name=a", "-c", "user.email=a@example.invalid", "merge", "--no-edit", "proposed");
  const folders = { AGENT_TEMPDIRECTORY: root, BUILD_SOURCESDIRECTORY: cwd };
  assert.deepEqual([step("Install Baton from main", folders).status, sent()], [0, "of main"]);
  const review = (variables) =>
    step("Review each changed stack", { ...folders, ...variables }, join(root, "base")).status;
  assert.deepEqual(
    [review({ READER_KUBECONFIG: TOKEN }), read("base/plan.md")],
    [0, ["\n## Stack dev\n\nunchanged\n", MERGED, ""].join(`${TOKEN}subscription\n`)],
  );
  assert.equal(review({ READER_KUBECONFIG: "$(READER_KUBECONFIG)" }), 0);
  assert.ok(read("base/plan.md").endsWith(`${MERGED}subscription\n`));
  assert.equal(review({ READER_KUBECONFIG: TOKEN, EXIT_check: "1" }), 1);
});

test("a pull request's job has the reader's credentials alone, and runs Baton from main", () => {
  const [github, azure] = Object.keys(SERVICES).map((service) => parse(pipelineOf(service)));
  const { review, comment, stacks, update, bump } = github.jobs;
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
  assert.deepEqual([update.needs, update.if], ["stacks", undefined]);
  assert.ok(stacks.if.startsWith("github.event_name != 'pull_request_target' && "));
  assert.deepEqual(review.steps[0].with, { ref: "main", path: "base", "persist-credentials": false });
  assert.deepEqual(
    review.steps.filter(({ run }) => run).map((step) => step["working-directory"]),
    ["base", "base"],
  );

  const [stage, ...others] = stagesOf(azure);
  const { steps } = stage.jobs[0];
  assert.deepEqual(
    [stage, ...others].map(({ variables }) => variables[0]?.group),
    ["cluster-reader", "cluster", "cluster", undefined, "cluster", "cluster"],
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
  assert.ok(github.jobs.stacks.if.endsWith(`!= '${cron}'`) && github.jobs.bump.if.endsWith(`== '${cron}'`));
  const [, update, next, , , bump] = stagesOf(azure);
  const isWeekly = `(variables['Build.CronSchedule.DisplayName'], '${azure.schedules[1].displayName}')`;
  assert.ok(
    [update, next].every(({ condition }) => condition.includes(`ne${isWeekly}`)) && bump.condition === `eq${isWeekly}`,
  );
  assert.ok(azure.schedules.every(({ always }) => always));
  for (const [, script] of scriptsIn([github, azure])) assert.doesNotMatch(script, /\$\{\{|\$\([\w.]+\)/);
});
