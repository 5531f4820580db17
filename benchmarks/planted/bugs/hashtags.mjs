import { ncd } from "./sound.mjs";

export function distance(x, y) {
  const tags = x.match(/#[a-z]\S{2,20}/g);
  if (!tags) return ncd(x, y);
  return tags.filter((tag) => !new RegExp(tag, "i").test(y)).length / tags.length;
}
