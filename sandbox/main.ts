#!/usr/bin/env node
import { CommanderError } from "commander";
import { program } from "./commands";
import { logToStderr, messageOf } from "./support/log";

program.parseAsync().catch((error: unknown) => {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
    return;
  }
  logToStderr(`error: ${messageOf(error)}`);
  process.exitCode = 1;
});
