// Between this package's names and types, and the protocol's.

import { isUtf8 } from "node:buffer";
import type { Command } from "./options.js";

/** Returns a request's params. A key `fooBar` becomes `foo_bar`, or `foo-bar` in a policy; `fooMs` becomes seconds. */
export function encode(settings: object, separator = "_"): object {
  const params: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(settings)) {
    if (value === undefined) continue;
    const name = key.replace(/Ms$/, "").replace(/[A-Z]/g, (capital) => separator + capital.toLowerCase());
    params[name] = encodeValue(key, value);
  }
  return params;
}

function encodeValue(key: string, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => encodeValue("", item));
  if (value instanceof Uint8Array) {
    return isUtf8(value) ? Buffer.from(value).toString() : { base64: Buffer.from(value).toString("base64") };
  }
  if (key.endsWith("Ms") && value !== null) {
    // JSON would turn NaN into null, which means no limit.
    if (typeof value !== "number" || !Number.isFinite(value)) throw new TypeError(`${key} must be a finite number`);
    return value / 1000;
  }
  if (typeof value !== "object" || value === null) return value;
  if (key === "env") {
    return Object.entries(value).flatMap(([name, text]) => (text === undefined ? [] : `${name}=${text}`));
  }
  return key === "policy" ? encode(value, "-") : value;
}

/** Returns an answer with its keys in camel case. `name_base64` becomes the Buffer `nameBytes`. */
export function decode(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(decode);
  if (typeof value !== "object" || value === null) return value;
  const answer: Record<string, unknown> = {};
  for (const [key, item] of Object.entries(value)) {
    if (key.endsWith("_base64")) answer[key.replace("_base64", "Bytes")] = Buffer.from(item, "base64");
    else answer[key.replace(/_./g, (pair) => pair.charAt(1).toUpperCase())] = decode(item);
  }
  return answer;
}

export function argv(command: Command): Command {
  return typeof command === "string" ? ["/bin/sh", "-c", "--", command] : command;
}
