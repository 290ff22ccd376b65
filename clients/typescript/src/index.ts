export { AirlockError } from "./errors.js";
export { clean, Draft, doctor, drafts, dryRun, pin, run, sandboxes, undo } from "./host.js";
export type * from "./options.js";
export { Process } from "./process.js";
export type * from "./results.js";
export { Sandbox } from "./sandbox.js";
