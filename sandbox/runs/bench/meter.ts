// Loaded into every Node process of a measured command. The program and each hook leave one line, which is a Reading.
import { appendFileSync } from "node:fs";

const [, first = "", second] = process.argv;
const step = first === "hook" ? second : first.includes("@pulumi/pulumi/cmd/run/") && "program";
const file = process.env.BENCH_METER_FILE;

if (step && file) {
  process.on("exit", () => {
    const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
    const reading = { step, cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, megabytes: maxRSS / 1024 };
    appendFileSync(file, `${JSON.stringify(reading)}\n`);
  });
}
