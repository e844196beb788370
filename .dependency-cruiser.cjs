// Imports run one way. `npm run lint` checks these rules, and docs/contributing.md draws them.

/** Within each tree, a file may import its own entry and the entries listed before it. */
const ORDER = {
  model:
    "util/ kubernetes/ azure/ spec/ cluster/ workloads/ stored/ boot/ update/ journal/ guard/ impact/ rules/ report/ config/ commands/ reader/",
  hooks:
    "support/ clients/ common/ journal/ drain/ retire/ control-plane/ pools/ connect.ts steps/ explain.ts run.ts bundle.ts",
  sandbox:
    "support/ toolchain/ azure/ machines/ hollow/ mirror/ servers/ plugins/ daemon.ts workspace/ harness/ runs/ commands.ts main.ts",
};

/** The other top-level entries that each one may import. */
const MAY_IMPORT = {
  "model/": [],
  "hooks/": ["model/"],
  "cli/": ["model/", "hooks/"],
  "components/": ["model/"],
  "policies/": ["model/"],
  "index.ts": ["components/"],
  // The sandbox judges the product from outside, so it shares only plumbing with it.
  "sandbox/": [
    "model/config/project.ts",
    "model/config/stack-file.ts",
    "model/kubernetes/api-objects.ts",
    "model/util/timeline.ts",
  ],
};

const pattern = (paths) => `^(${paths.map((path) => path.replaceAll(".", "[.]")).join("|")})`;
const forbid = (name, from, to) => ({ name, severity: "error", from, to });

const betweenTrees = Object.entries(MAY_IMPORT).map(([entry, allowed]) =>
  forbid(
    `${entry} imports only ${allowed.join(" and ") || "itself"}`,
    { path: pattern([entry]) },
    { dependencyTypes: ["local"], pathNot: pattern([entry, ...allowed]) },
  ),
);

const withinTrees = Object.entries(ORDER).flatMap(([tree, order]) => {
  const entries = order.split(" ").map((entry) => `${tree}/${entry}`);
  return [
    ...entries.map((entry, index) =>
      forbid(
        `${entry} imports only the folders before it`,
        { path: pattern([entry]) },
        { path: `^${tree}/`, pathNot: pattern(entries.slice(0, index + 1)) },
      ),
    ),
    forbid(`each folder of ${tree}/ is listed in ORDER`, { path: `^${tree}/`, pathNot: pattern(entries) }, {}),
  ];
});

module.exports = {
  forbidden: [
    forbid("no import cycle", {}, { circular: true }),
    // Those programs run in a project that their scenario lays out.
    forbid("every import resolves", { pathNot: "^test/support/library/" }, { couldNotResolve: true }),
    ...betweenTrees,
    ...withinTrees,
    forbid("pools are independent of the control plane", { path: "^hooks/pools/" }, { path: "^hooks/control-plane/" }),
    forbid("only the program's side uses Pulumi", { path: "^(model|hooks|cli)/" }, { path: "node_modules/@pulumi/" }),
    forbid(
      "the model does no I/O",
      { path: "^model/" },
      { path: "node_modules/@azure/|^(fs|net|https?|child_process|os|process)(/|$)" },
    ),
    // The client takes most of a second to load, and every hook is a process of its own.
    forbid(
      "the product takes only types from the Kubernetes client",
      { path: "^(model|hooks)/" },
      { path: "node_modules/@kubernetes/", dependencyTypesNot: ["type-only"] },
    ),
  ],
  options: {
    // Imports of types count too.
    tsPreCompilationDeps: true,
    doNotFollow: { path: "node_modules|^dist/" },
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["require", "import", "node", "default"] },
  },
};
