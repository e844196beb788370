// The build replaces this file's output with a bundle of the hooks and their libraries, which loads four times as fast.
export { isHookStep, runHook } from "./run";
