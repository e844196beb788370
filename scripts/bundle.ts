// Each hook is a process of its own, and would spend most of its time finding and reading a thousand modules.
import { buildSync } from "esbuild";

buildSync({
  entryPoints: ["hooks/bundle.ts"],
  outfile: "dist/hooks/bundle.js",
  bundle: true,
  platform: "node",
  target: "node22",
  // ES modules let esbuild leave out what is not used.
  mainFields: ["module", "main"],
  minifyWhitespace: true,
  lineLimit: 200,
  // These are large, and are loaded late or never.
  external: ["baton/package.json", "@peculiar/x509", "reflect-metadata", "apache-arrow"],
  logLevel: "warning",
});
