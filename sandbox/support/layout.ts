import { createHash } from "node:crypto";
import { realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { cacheHome } from "./paths";

/** The files of one sandbox. All of them go when it does. */
export class Layout {
  constructor(readonly folder: string) {}

  static ofProject(projectDir: string): Layout {
    const id = createHash("sha256").update(realpathSync(projectDir)).digest("hex").slice(0, 10);
    return new Layout(join(cacheHome(), "sandboxes", id));
  }

  get id(): string {
    return basename(this.folder);
  }

  get caFile(): string {
    return this.path("tls", "ca.crt");
  }

  get certFile(): string {
    return this.path("tls", "server.crt");
  }

  get keyFile(): string {
    return this.path("tls", "server.key");
  }

  /** The sandbox's cgroup in each hierarchy, one to a line. */
  get cgroupsFile(): string {
    return this.path("cgroups");
  }

  get logFile(): string {
    return this.path("daemon.log");
  }

  /** What machines and containers see as `/opt/sandbox`. */
  get programsFolder(): string {
    return this.path("programs");
  }

  get toolchainFile(): string {
    return this.path("toolchain.json");
  }

  /** The variables that sign a command in to the local Azure. The daemon writes them once it serves. */
  get signInFile(): string {
    return this.path("sign-in.json");
  }

  /** All the variables that a command gets from the sandbox. Written last, so it also says that `up` finished. */
  get environmentFile(): string {
    return this.path("environment.json");
  }

  path(...parts: string[]): string {
    return join(this.folder, ...parts);
  }
}
