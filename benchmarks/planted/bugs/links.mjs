import { ncd } from "./sound.mjs";

function parse(text) {
  try {
    return new URL(text);
  } catch {
    return null;
  }
}

export function distance(x, y) {
  const [a, b] = [parse(x), parse(y)];
  if (!a?.host || !b?.host) return ncd(x, y);
  return ncd(decodeURIComponent(a.pathname), decodeURIComponent(b.pathname));
}
