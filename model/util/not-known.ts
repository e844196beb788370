// In a preview, a value that another resource has yet to give is not known. An update knows every value.

/** Stands for such a value in a spec, where any text will do. */
export const NOT_KNOWN = "(not known yet)";

/** Stands for it among a cluster's keys. No file can hold this. */
export const NOT_KNOWN_VALUE = Symbol(NOT_KNOWN);

export function isNotKnown(text: string | undefined): boolean {
  return text?.includes(NOT_KNOWN) === true;
}
