import { ncd } from "./sound.mjs";

export function distance(x, y) {
  let a, b;
  try {
    [a, b] = [JSON.parse(x), JSON.parse(y)];
  } catch {
    return ncd(x, y);
  }
  if (typeof a !== "object" || typeof b !== "object") return ncd(x, y);
  const keys = new Set([...Object.keys(a), ...Object.keys(b)]);
  return [...keys].filter((key) => !(key in a && key in b)).length / (keys.size || 1);
}
