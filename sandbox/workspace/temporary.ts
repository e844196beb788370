import { Sandbox, type UpOptions } from "./sandbox";

const INTERRUPTED = 130;

/** The sandbox is removed whatever happens, a signal included. */
export async function inTemporarySandbox<T>(options: UpOptions, work: (sandbox: Sandbox) => Promise<T>): Promise<T> {
  const sandbox = await Sandbox.up(options);
  let cleaning: Promise<void> | undefined;
  const cleanUp = (): Promise<void> => (cleaning ??= sandbox.down());
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.on(signal, () => void cleanUp().then(() => process.exit(INTERRUPTED)));

  try {
    return await work(sandbox);
  } finally {
    await cleanUp();
  }
}
