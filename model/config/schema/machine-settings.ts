// What a stack file puts on a machine besides Kubernetes: files and kernel settings.
import { posix } from "node:path";
import { EXTRA_FOLDER, OWN_PATHS } from "../../spec/reserved";
import { documented, field, named, Refused, ROLLS, section, STRING, text } from "./fields";
import { filePath } from "./values";

const NOT_ON_DISK = ["/proc", "/sys", "/dev", "/run", "/var/run", "/tmp"];
const [KUBERNETES_FOLDER, STATIC_POD_FOLDER] = ["/etc/kubernetes", "/etc/kubernetes/manifests"];

export function isWithin(path: string, place: string): boolean {
  return place.endsWith("*") ? path.startsWith(place.slice(0, -1)) : path === place || path.startsWith(`${place}/`);
}

function faultOfPath(path: string): string | undefined {
  if (!/^(\/[^/\p{Cc}]{1,200})+$/u.test(path) || path.length > 1024)
    return `it must be a file's absolute path on the machine. Write it like ${EXTRA_FOLDER}/admission.yaml.`;
  if (posix.normalize(path) !== path) return "a path with . or .. may leave its folder. Write the path itself.";
  const volatile = NOT_ON_DISK.find((folder) => isWithin(path, folder));
  if (volatile) return `${volatile} does not outlast a reboot. Choose another folder, or use sysctls.`;
  if ([EXTRA_FOLDER, ...OWN_PATHS].some((own) => own.startsWith(`${path}/`)) || path === EXTRA_FOLDER)
    return "that is a folder. Name a file in it.";
  const isOpen =
    !isWithin(path, KUBERNETES_FOLDER) || [EXTRA_FOLDER, STATIC_POD_FOLDER].some((own) => isWithin(path, own));
  if (isOpen && !OWN_PATHS.some((own) => isWithin(path, own))) return undefined;
  return `Baton or Kubernetes writes there. Choose another path, such as one in ${EXTRA_FOLDER}.`;
}

const pathOnMachine = field(STRING, (value) => {
  const fault = faultOfPath(String(value));
  return fault ? new Refused(fault) : String(value);
});

// YAML reads 0644 as 420. No mode gives a number from 600 on, so only those are taken without quotes.
const mode = field({ type: ["string", "integer"] }, (value) => {
  const typed = typeof value === "number" && value >= 600 ? String(value) : value;
  return (
    /^0?([0-7]{3})$/.exec(typeof typed === "string" ? typed : "")?.[1] ??
    new Refused('it must be three octal digits, in quotes. Write it like "0644".')
  );
});

const file = section("FileArgs", {
  source: documented(
    filePath.optional(),
    "A text file of the project, which is [written to this path](machines.md#files) before the container runtime starts.",
    ROLLS,
  ),
  content: documented(
    text(/^[^\0]*$/, "it must be text. Put it in quotes, or below a |.").optional(),
    "The file's text, in place of source. It may be a secret.",
    ROLLS,
  ),
  mode: documented(mode.prefault("0600"), "The file's permissions. Its owner is root.", ROLLS),
});

export const files = named(pathOnMachine, file, `{ ${EXTRA_FOLDER}/admission.yaml: { source: ./admission.yaml } }`);

export const sysctls = named(
  text(
    /^(abi|debug|dev|fs|kernel|net|sunrpc|user|vm)(\.[\w-]{1,64}){1,8}$/,
    "a sysctl's name has dots, and starts with a group such as fs, kernel, net or vm. Write it like vm.max_map_count.",
  ),
  text(
    /^(?=.*\S)[\t -~]{1,256}$/,
    "a sysctl's value is a number or one line of text. Set one, such as 262144.",
  ).transform((value) => value.trim().replace(/\s+/g, " ")),
  "{ vm.max_map_count: 262144 }",
);
