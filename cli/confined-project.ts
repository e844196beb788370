// A project whose files nobody has reviewed yet. Neither a path nor a link in it leads to any other file.
import * as fs from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { Project } from "../model/config/project";
import { type Disk, UnreadableFile } from "../model/config/read-file";
import { reading } from "./files";

/** `hidden` is a file that is never read as part of the project, even if it lies there. */
export function confinedProjectOf(path: string, hidden?: string): Project {
  const [file, own] = [resolve(path), dirname(resolve(path))];
  const isLink = (each: string): boolean => fs.lstatSync(each, { throwIfNoEntry: false })?.isSymbolicLink() === true;
  return reading(() => {
    // The search reads only Pulumi.yaml files. One above the checkout would make its neighbours part of the project.
    const unlinked = diskOf((each) => !isLink(each));
    const found = Project.of(unlinked, path, process.cwd())?.folder;
    const folder = found && isWithin(checkoutOf(own), found) ? found : own;
    const [root, secret] = [realPathOf(folder), hidden && realPathOf(hidden)];
    const isInProject = (each: string): boolean => {
      const real = realPathOf(each);
      const isInside = fs.existsSync(each) ? isWithin(root, real) : isWithin(folder, real) || isWithin(root, real);
      // Git's own folder may hold the token that the checkout was made with.
      return isInside && real !== secret && !relative(root, real).toLowerCase().split(sep).includes(".git");
    };
    // With `stackConfigDir`, the stack file itself may lie outside.
    const disk = diskOf((each) => isInProject(each) || (resolve(each) === file && !isLink(file)));
    return new Project(disk, folder);
  });
}

function diskOf(isAllowed: (path: string) => boolean): Disk {
  const allowed = (path: string): string => {
    if (isAllowed(path)) return path;
    const because = `${relative(".", path)} is not one of the project's own files, and a review reads no other.`;
    throw new UnreadableFile("no-file", because, "Put the file itself in the project's folder");
  };
  return {
    statSync: (path, options) => fs.statSync(allowed(path), options),
    readdirSync: (path) => fs.readdirSync(allowed(path)),
    realpathSync: (path) => fs.realpathSync(allowed(path)),
    openSync: (path, flags) => fs.openSync(allowed(path), flags),
    readSync: fs.readSync,
    closeSync: fs.closeSync,
  };
}

/** The top of the Git checkout around a folder, or the root of the disk. */
function checkoutOf(folder: string): string {
  return fs.existsSync(join(folder, ".git")) || dirname(folder) === folder ? folder : checkoutOf(dirname(folder));
}

// The native call resolves `..` after a link as the kernel does. A pipe has no real path.
function realPathOf(path: string): string {
  try {
    return fs.realpathSync.native(path);
  } catch {
    return resolve(path);
  }
}

function isWithin(folder: string, path: string): boolean {
  return relative(folder, path).split(sep)[0] !== "..";
}
