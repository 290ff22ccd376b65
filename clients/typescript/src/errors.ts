import type { Changes, Report } from "./results.js";

/** Airlock refused or failed. */
export class AirlockError extends Error {
  override readonly name = "AirlockError";
  /** What to match on, such as "path-missing". */
  readonly code: string;
  /** The remedy, for a person. */
  readonly hint: string;
  /** Of the command that failed. Do not simply repeat one that has `started`. */
  declare readonly report?: Report;
  /** With the code "conflict", the paths that stand in the way. */
  declare readonly changes?: Changes;

  constructor(message: string, { code, hint, ...more }: Pick<AirlockError, "code" | "hint" | "report" | "changes">) {
    super(message);
    this.code = code;
    this.hint = hint;
    Object.assign(this, more);
  }
}
