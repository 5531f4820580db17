export function distance(x, y) {
  let differences = 0;
  for (let i = 0; i < Math.max(x.length, y.length); i++) if (x[i] !== y[i]) differences++;
  return differences / Math.max([...x].length, [...y].length, 1);
}
