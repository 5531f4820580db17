// x and y are both strings or both Uint8Arrays. `compress` gets that type, and returns the
// compressed data or its size in bytes. It may be async.
async function ncd(x, y, compress) {
  const isText = typeof x === "string";
  const [a, b] = isText ? [x, y].map((text) => new TextEncoder().encode(text)) : [x, y];
  const at = a.findIndex((byte, i) => byte !== b[i]);
  if (at < 0 && a.length === b.length) return 0;
  const [first, second] = (a.length - b.length || a[at] - b[at]) > 0 ? [x, y] : [y, x];
  const both = isText ? first + second : new Uint8Array([...first, ...second]);
  const size = (output) => output.byteLength ?? output.size ?? output.length ?? output;
  const cx = size(await compress(x));
  const cy = size(await compress(y));
  const cxy = size(await compress(both));
  return Math.min(Math.max(cxy - Math.min(cx, cy), 1) / Math.max(cx, cy, 1), 1);
}
