import { ncd } from "./sound.mjs";

const PRICE = /^\$(?<amount>\d{1,3}(?:,\d{3}){0,3}(?:\.\d\d)?)$/;

export function distance(x, y) {
  const found = [x, y].map((text) => PRICE.exec(text));
  if (found.includes(null)) return ncd(x, y);
  const [a, b] = found.map((match) => Number(match.groups.amount.replace(",", "")));
  return a === b ? 0 : Math.abs(a - b) / Math.max(a, b);
}
