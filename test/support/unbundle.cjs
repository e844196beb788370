// For a script that is loaded into a hook's process to replace some of its code. The bundle has its own copy of that.
/* eslint-disable @typescript-eslint/no-require-imports, no-undef */
module.exports = (dist) => {
  const [bundle, run] = ["bundle", "run"].map((name) => require.resolve(`${dist}/hooks/${name}`));
  require(run);
  require.cache[bundle] = require.cache[run];
};
