// Finds and reads a project's files where Pulumi does. The commands, the program and the sandbox all load them here.
import { dirname, extname, join, resolve } from "node:path";
import { decode } from "../util/decode";
import { type Disk, exactTextOf, LARGEST_FILE, readBytes, UnreadableFile } from "./read-file";
import { StackFile } from "./stack-file";

/** Of a manifest, or another file that a key names. The largest published bundles of definitions have a few MB. */
const LARGEST_REFERENCED_FILE = 20_000_000;

/** Paths are relative to the project's folder. The first two methods throw if the path does not exist. */
export interface ProjectFiles {
  /** With `isExact` it also throws if a letter cannot be decoded. */
  read(path: string, isExact?: boolean): string;
  /** The files in and below a folder, sorted; or the path itself, if that is a file. */
  list(path: string): string[];
  /** A file's permissions. Undefined if there is no such file. */
  modeOf(path: string): number | undefined;
}

export class Project {
  /** Its Pulumi.yaml, if it has one. */
  readonly file?: StackFile;
  /** Pulumi gives stack files the extension of the project's own file. */
  readonly extension: string;
  readonly stackFolder: string;
  readonly files: ProjectFiles;

  /** `folder` is an absolute path. */
  constructor(
    private readonly disk: Disk,
    readonly folder: string,
  ) {
    const path = projectFileIn(disk, folder);
    this.file = path === undefined ? undefined : new StackFile(exactTextOf(this.bytesOf(path), path));
    if (this.file?.problems.length === 0 && !/^[\w.-]{1,100}$/.test(this.file.setting("name") ?? "")) {
      const because = `${path} has no name that Pulumi takes: up to 100 letters, digits, -, _ and dots.`;
      throw new UnreadableFile("syntax", because, "Set one, with a line such as `name: platform`");
    }
    this.extension = path === undefined ? ".yaml" : extname(path);
    // A `config` that is text is the older name of that setting.
    this.stackFolder = resolve(folder, this.file?.setting("stackConfigDir") ?? this.file?.setting("config") ?? "");
    this.files = filesIn(disk, folder);
  }

  /** The project that Pulumi finds when it runs in this folder. */
  static around(disk: Disk, folder: string): Project | undefined {
    if (projectFileIn(disk, folder)) return new Project(disk, folder);
    return dirname(folder) === folder ? undefined : Project.around(disk, dirname(folder));
  }

  /** The project of a stack file. With `stackConfigDir`, that file may lie outside of the project's folder. */
  static of(disk: Disk, path: string, workingFolder: string): Project | undefined {
    const folder = dirname(resolve(workingFolder, path));
    const current = projectFileIn(disk, folder) ? undefined : Project.around(disk, workingFolder);
    return current?.stackFolder === folder ? current : Project.around(disk, folder);
  }

  pathOf(stack: string): string {
    return join(this.stackFolder, `Pulumi.${stack}${this.extension}`);
  }

  /** A stack needs no file, as in a program that the Automation API runs inline. */
  fileOf(stack: string, name?: string): StackFile | undefined {
    const path = this.pathOf(stack);
    return this.disk.statSync(path, { throwIfNoEntry: false }) && this.read(path, name);
  }

  /** `name` stands in for the project's name where there is no Pulumi.yaml. */
  read(path: string, name?: string): StackFile {
    return this.parse(exactTextOf(this.bytesOf(path), path), name);
  }

  parse(text: string, name = "baton"): StackFile {
    return new StackFile(text, this.file?.setting("name") ?? name);
  }

  bytesOf(path: string): Buffer {
    return readBytes(this.disk, path, {
      shown: path,
      largest: LARGEST_FILE,
      ifMissing: "Name a stack file, such as Pulumi.dev.yaml",
      ifTooLarge: "Check that it is the right file",
    });
  }
}

function projectFileIn(disk: Disk, folder: string): string | undefined {
  return ["json", "yaml", "yml"]
    .map((extension) => join(folder, `Pulumi.${extension}`))
    .find((path) => disk.statSync(path, { throwIfNoEntry: false })?.isFile());
}

export function filesIn(disk: Disk, folder: string): ProjectFiles {
  const ifMissing = "Give its path from the project's folder";
  const list = (path: string, above: readonly string[]): string[] => {
    const real = disk.realpathSync(resolve(folder, path));
    if (!disk.statSync(real, { throwIfNoEntry: false })?.isDirectory()) return [path];
    if (above.includes(real))
      throw new UnreadableFile("no-file", `The link ${path} leads back to a folder that contains it.`, "Remove it");
    return disk
      .readdirSync(real)
      .sort()
      .flatMap((name) => list(join(path, name), [...above, real]));
  };
  return {
    list: (path) => list(path, []),
    modeOf(path) {
      const found = disk.statSync(resolve(folder, path), { throwIfNoEntry: false });
      return found?.isFile() ? found.mode : undefined;
    },
    read(path, isExact) {
      const full = resolve(folder, path);
      // To open a named pipe would wait for ever.
      if (!disk.statSync(full, { throwIfNoEntry: false })?.isFile())
        throw new UnreadableFile("no-file", `There is no file ${path}.`, ifMissing);
      const wanted = { shown: path, largest: LARGEST_REFERENCED_FILE, ifMissing, ifTooLarge: "Split it or shorten it" };
      const bytes = readBytes(disk, full, wanted);
      return isExact ? exactTextOf(bytes, path) : decode(bytes);
    },
  };
}
