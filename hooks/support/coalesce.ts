/**
 * Runs one read at a time. Callers who ask during a read share the next one, so nobody gets a result from before they
 * asked. So do those who ask while that one waits for `turn`.
 */
export function coalesced<T>(read: () => Promise<T>, turn?: () => Promise<void>): () => Promise<T> {
  let running: Promise<unknown> = Promise.resolve();
  let next: Promise<T> | undefined;
  return () => {
    next ??= running.then(turn).then(() => {
      next = undefined;
      return read();
    });
    running = next.catch(() => undefined);
    return next;
  };
}
