#!/usr/bin/env node
import { run } from "./index";

void run(process.argv.slice(2));
