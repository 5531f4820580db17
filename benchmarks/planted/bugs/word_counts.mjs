function count(text) {
  const counts = {};
  for (const word of text.toLowerCase().split(/\s+/)) counts[word] = (counts[word] || 0) + 1;
  return counts;
}

export function distance(x, y) {
  const [a, b] = [count(x), count(y)];
  let [shared, all] = [0, 0];
  for (const word of new Set([...Object.keys(a), ...Object.keys(b)])) {
    shared += Math.min(a[word] || 0, b[word] || 0);
    all += Math.max(a[word] || 0, b[word] || 0);
  }
  return 1 - shared / all;
}
