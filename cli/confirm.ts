import { createInterface } from "node:readline/promises";
import { Failure } from "../hooks/support/failure";

export interface ConfirmOptions {
  readonly yes?: boolean;
}

export async function confirm(name: string, { yes }: ConfirmOptions, of = "cluster"): Promise<void> {
  if (yes || (process.stdin.isTTY && (await ask(`To continue, type the ${of}'s name (${name}): `)) === name)) return;
  throw new Failure("not-confirmed", "Nothing was changed.", `Type the ${of}'s name when asked, or add --yes`);
}

async function ask(question: string): Promise<string> {
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  try {
    return (await prompt.question(question)).trim();
  } finally {
    prompt.close();
  }
}
