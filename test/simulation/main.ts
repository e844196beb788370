// `npm run simulate`. Each core gets a process, and every Nth seed.
import { fork } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { Command, InvalidArgumentError, Option } from "commander";
import { plant, PLANTS } from "./plants";

function wholeNumber(text) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("It must be a whole number from 1 to 999,999,999.");
  return Number(text);
}

const options = new Command("npm run simulate --")
  .option("--histories <count>", "how many histories to run", wholeNumber, 1000)
  .option("--seed <seed>", "the first history's seed; the others count up from it", wholeNumber, 1)
  .option("--timer", "draw histories with stages, emulation, maintenance windows and repairs")
  .option("--keys", "draw such histories with key rotations and lost states too")
  .addOption(
    new Option("--plant <bug>", "put a bug into the product first, which the simulation must find").choices(
      Object.keys(PLANTS),
    ),
  )
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts();

async function work({ index, of }) {
  if (options.plant) plant(options.plant);
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- The product must load after the bug is planted.
  const { search } = require("./search");
  const seeds = Array.from(
    { length: Math.ceil((options.histories - index) / of) },
    (_, at) => options.seed + index + at * of,
  );
  process.send(await search(seeds, options), () => process.exit());
}

async function lead() {
  const [startedAt, of] = [Date.now(), Math.min(availableParallelism(), options.histories)];
  const children = Array.from({ length: of }, () => fork(process.argv[1], process.argv.slice(2)));
  const results = await Promise.all(
    children.map(async (child, index) => {
      child.send({ index, of });
      const crashed = once(child, "close").then(() => [
        { report: "A process of the simulation ended without a result." },
      ]);
      const [result] = await Promise.race([once(child, "message"), crashed]);
      if (!result.report) return result;
      for (const other of children) other.kill();
      return (process.stdout.write(`${result.report}\n`, () => process.exit(1)), new Promise(() => undefined));
    }),
  );
  const total = (amountOf) => results.reduce((sum, result) => sum + (amountOf(result) ?? 0), 0);
  const [histories, seconds] = [total((each) => each.histories), (Date.now() - startedAt) / 1000];
  for (const [heading, part] of [
    ["The guard's objections:", "objections"],
    ["The claims that were checked:", "claims"],
  ]) {
    console.log(heading);
    for (const name of [...new Set(results.flatMap((each) => Object.keys(each[part])))].sort())
      console.log(`${String(total((each) => each[part][name])).padStart(9)}  ${name}`);
  }
  console.log(
    `No violation in ${histories} histories of ${total((each) => each.steps)} steps, from seed ${options.seed}. ` +
      `${total((each) => each.beyondRepair)} ended beyond repair.\n` +
      `It took ${Math.round(seconds)} s on ${of} cores: ${(histories / seconds).toFixed(1)} histories a second.`,
  );
}

if (process.send) process.once("message", work);
else void lead();
