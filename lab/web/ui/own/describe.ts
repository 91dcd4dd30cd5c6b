import { plural, whole } from "../format";

export function describe(shape: number[], classes: number): string {
  if (shape.length < 3) return `${whole(classes)} classes, ${plural(shape[0], "numeric feature")}.`;
  const kind = shape[2] === 1 ? "grey" : "colour";
  return `${whole(classes)} classes of ${shape[0]}×${shape[1]} ${kind} images.`;
}
