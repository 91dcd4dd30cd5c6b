// Writing study files. Their values, as JSON spells them, are also TOML.

function isTable(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function spell(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(spell).join(", ")}]`;
  // TOML would read a large float without an exponent as an integer, and overflow.
  if (typeof value === "number" && Math.abs(value) > 2 ** 53) return value.toExponential();
  return JSON.stringify(value).replaceAll("\x7f", "\\u007f");
}

function key(name: string): string {
  return /^[\w-]+$/.test(name) ? name : spell(name);
}

/** Leaves out what is null. */
export function toToml(table: object, path: string[] = []): string {
  const entries = Object.entries(table).filter(([, value]) => value !== null);
  const lines = entries
    .filter(([, value]) => !isTable(value))
    .map(([name, value]) => `${key(name)} = ${spell(value)}\n`);
  const tables = entries
    .filter(([, value]) => isTable(value))
    .map(([name, value]) => toToml(value, [...path, key(name)]));
  const headed = path.length && (lines.length || !tables.length);
  return [headed ? `\n[${path.join(".")}]\n` : "", ...lines, ...tables].join("");
}
