import { writeFile } from "./script";

export function writeUnit(name: string, unit: string, mode = "644"): string {
  const [path, target] = name.endsWith(".timer") ? [name, "timers"] : [`${name}.service`, "multi-user"];
  const file = `/etc/systemd/system/${path}`;
  return `${writeFile(file, `${unit}\n[Install]\nWantedBy=${target}.target\n`)}\nchmod ${mode} ${file}`;
}

/** Runs these commands once in every boot. The kubelet does not start until they have succeeded. */
export function writeBootUnit(name: string, description: string, commands: readonly string[]): string {
  const starts = commands.map((command) => `ExecStart=${command}\n`).join("");
  const unit = `[Unit]\nDescription=${description}\n\n[Service]\nType=oneshot\nRemainAfterExit=yes\n${starts}`;
  const order = `[Unit]\nRequires=${name}.service\nAfter=${name}.service\n`;
  return `${writeUnit(name, unit)}\n${extendKubeletUnit(name, order)}`;
}

export function extendKubeletUnit(name: string, settings: string): string {
  const file = `/etc/systemd/system/kubelet.service.d/${name}.conf`;
  return `${writeFile(file, settings)}\nchmod 644 ${file}`;
}

export function writeProgram(path: string, text: string): string {
  return `${writeFile(path, text)}\nchmod 700 ${path}`;
}

export function startUnits(...names: string[]): string {
  return `systemctl enable --now --quiet ${names.join(" ")}`;
}
