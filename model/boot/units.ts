import { writeFile } from "./script";

export function writeUnit(name: string, unit: string): string {
  const [path, target] = name.endsWith(".timer") ? [name, "timers"] : [`${name}.service`, "multi-user"];
  const file = `/etc/systemd/system/${path}`;
  return `${writeFile(file, `${unit}\n[Install]\nWantedBy=${target}.target\n`)}\nchmod 644 ${file}`;
}

/** Runs these commands once in every boot, before the kubelet. */
export function writeBootUnit(name: string, description: string, commands: readonly string[]): string {
  const starts = commands.map((command) => `ExecStart=${command}\n`).join("");
  return writeUnit(
    name,
    `[Unit]\nDescription=${description}\nBefore=kubelet.service\n\n[Service]\nType=oneshot\nRemainAfterExit=yes\n${starts}`,
  );
}

export function writeProgram(path: string, text: string): string {
  return `${writeFile(path, text)}\nchmod 700 ${path}`;
}

export function startUnits(...names: string[]): string {
  return `systemctl enable --now --quiet ${names.join(" ")}`;
}
