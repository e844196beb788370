/** Stands for something that was not read, or did not answer. It never means that there is none. */
export const NOT_SEEN = "not seen";

export type Seen<T> = T | typeof NOT_SEEN;
