/** Like `Promise.all`, but it lets every task end, and so undo its own work, before it rejects. */
export async function allOf(tasks: readonly Promise<unknown>[]): Promise<void> {
  for (const result of await Promise.allSettled(tasks)) if (result.status === "rejected") throw result.reason;
}

/** Like `Promise.all` over a map, with only so many at work at once. */
export async function mapAtMost<Item, Result>(
  atOnce: number,
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const [results, queue] = [[] as Result[], items.entries()];
  const workOff = async (): Promise<void> => {
    for (const [index, item] of queue) results[index] = await work(item);
  };
  await allOf(Array.from({ length: atOnce }, workOff));
  return results;
}
