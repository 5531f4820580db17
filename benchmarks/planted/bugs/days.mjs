import { ncd } from "./sound.mjs";

const DAY = /^\d{4}-\d{2}-\d{2}$/;

export function distance(x, y) {
  if (!DAY.test(x) || !DAY.test(y)) return ncd(x, y);
  return Math.min(1, Math.abs(new Date(x) - new Date(y)) / (365 * 86400000));
}
