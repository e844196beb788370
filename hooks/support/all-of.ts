/** Like `Promise.all`, but it lets every task end, and so undo its own work, before it rejects. */
export async function allOf(tasks: readonly Promise<unknown>[]): Promise<void> {
  for (const result of await Promise.allSettled(tasks)) if (result.status === "rejected") throw result.reason;
}
