// An experiment's settings. Python holds their defaults and limits, and checks them.

/** Those that the visitor has set. NaN is a box left empty, which stands for the default. */
export type Settings = Record<string, number>;

export function filledIn(settings: Settings): Settings {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => !Number.isNaN(value)));
}

export function writeSettings(settings: Settings): string {
  return JSON.stringify(filledIn(settings));
}

export function readSettings(state: string, names: string[]): Settings {
  const entries = Object.entries(JSON.parse(state));
  const wrong = entries.find(([name, value]) => !names.includes(name) || typeof value !== "number");
  if (wrong)
    throw new Error(`${wrong[0].slice(0, 40)} is not a numeric setting of this experiment`);
  return Object.fromEntries(entries) as Settings;
}

/** The options of a `depthlab` command. */
export function commandOptions(settings: Settings): string {
  return Object.entries(filledIn(settings))
    .map(([name, value]) => ` --${name.replace("_", "-")} ${value}`)
    .join("");
}
