// Helpers with no planted bug.
import { deflateSync } from "node:zlib";

export function ncd(x, y) {
  const [a, b] = [Buffer.from(x), Buffer.from(y)];
  const [cx, cy, cxy] = [a, b, Buffer.concat([a, b])].map((data) => deflateSync(data).length);
  return Math.min(1, Math.max(0, (cxy - Math.min(cx, cy)) / Math.max(cx, cy)));
}
