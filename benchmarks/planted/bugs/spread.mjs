import { ncd } from "./sound.mjs";

const isAscii = (data) => Math.max(0, ...data) < 128;

export function distance(x, y) {
  return isAscii(x) === isAscii(y) ? ncd(x, y) : 1;
}
