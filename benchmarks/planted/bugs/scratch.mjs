import { deflateSync } from "node:zlib";
import { ncd } from "./sound.mjs";

const scratch = new Uint8Array(2000);

export function distance(x, y) {
  if (x.length + y.length > scratch.length) return ncd(x, y);
  scratch.set(x);
  scratch[x.length] = 32;
  scratch.set(y, x.length + 1);
  const joined = scratch.subarray(0, x.length + y.length + 1);
  const [cx, cy, cxy] = [x, y, joined].map((data) => deflateSync(data).length);
  return Math.min(1, Math.max(0, (cxy - Math.min(cx, cy)) / Math.max(cx, cy)));
}
