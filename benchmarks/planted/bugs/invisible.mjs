const clean = (text) => text.replace(/\p{Cf}/gu, "");

export function distance(x, y) {
  if (x === y) return 0;
  if (!x || !y) return 1;
  const [a, b] = [new Set(clean(x)), new Set(clean(y))];
  return 1 - [...a].filter((c) => b.has(c)).length / Math.max(a.size, b.size);
}
