/** Runs one read at a time. Those who ask during one share the next, so no answer is older than its question. */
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
