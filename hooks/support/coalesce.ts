/**
 * Runs one read at a time. Callers who ask during a read share the next one, so nobody gets a result from before they
 * asked.
 */
export function coalesced<T>(read: () => Promise<T>): () => Promise<T> {
  let running: Promise<unknown> = Promise.resolve();
  let next: Promise<T> | undefined;
  return () => {
    next ??= running.then(() => {
      next = undefined;
      return read();
    });
    running = next.catch(() => undefined);
    return next;
  };
}
