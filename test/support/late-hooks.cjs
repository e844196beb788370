// Release 0.1.0 fails if Azure does not list a new machine yet. So these of its hooks start late, as on a slow computer.
/* eslint-disable no-undef */
if (["handover", "rollout"].includes(process.argv.at(-1)))
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Number(process.env.LIST_DELAY_MS));
