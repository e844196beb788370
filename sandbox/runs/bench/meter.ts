// Loaded into every Node process of a measured update. Each hook leaves one line: its name, CPU time and peak memory.
import { appendFileSync } from "node:fs";

const [step, file] = [process.argv[1] === "hook" && process.argv[2], process.env.BENCH_METER_FILE];

if (step && file) {
  process.on("exit", () => {
    const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
    const reading = { step, cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, megabytes: maxRSS / 1024 };
    appendFileSync(file, `${JSON.stringify(reading)}\n`);
  });
}
