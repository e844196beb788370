#!/usr/bin/env node
import { run } from ".";

void run(process.argv.slice(2));
