export type Log = (line: string) => void;

/** Standard output is kept for the commands that run in the sandbox. */
export const logToStderr: Log = (line) => console.error(line);

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
