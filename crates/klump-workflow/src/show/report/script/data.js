// The facts that the page holds. A dot is a sampled row, known by its index in these lists:
//
//   x, y      its position on a grid of `extent`; one axis may be drawn `stretch` times as long
//   axes      if the axes are columns, their names, with round values in `ticks`
//   texts     the start of its text, and `names`, the cells that the user asked to see; either may be empty
//   columns   for each column, the names of its `bands` and each dot's band in `codes`
//   levels    for each level, its `groups`, any `noise`, and each dot's group in `labels`
//
// A group's `figures` are of all its rows, and follow `measures`. `level` is the level of the clusters.

export const facts = JSON.parse(document.getElementById("facts").textContent);
export const allDots = facts.x.map((_, dot) => dot);
export const GREY = "#b4bac2";

/** Each level's `groups`, the noise last, with their `dots`, `parent` and `parts`. */
export const levels = [];
for (const [level, { groups: clusters, noise, labels }] of facts.levels.entries()) {
  const groups = clusters.map((group, number) => {
    const parent = levels[level - 1]?.groups[group.parent];
    return { ...group, level, number, parent, dots: [], parts: [] };
  });
  for (const group of groups) group.parent?.parts.push(group);
  const rest = { name: "Noise", color: GREY, ...noise, level, isNoise: true, dots: [], parts: [] };
  const groupOf = labels.map((label) => groups[label] ?? rest);
  for (const dot of allDots) groupOf[dot].dots.push(dot);
  levels.push({ groups: noise ? [...groups, rest] : groups, count: groups.length, groupOf });
}

/** Every column that has bands or figures, the profiled ones first. */
export const columns = (() => {
  const byName = new Map(facts.measures.map((own, at) => [own.name, { ...own, at }]));
  for (const own of facts.columns) byName.set(own.name, { ...byName.get(own.name), ...own });
  return [...byName.values()];
})();

/** The groups that `group` lies within, from the coarsest. */
export function ancestors(group) {
  return group.parent ? [...ancestors(group.parent), group.parent] : [];
}

const folded = (text) => text.toLowerCase();
let haystacks;

/** The words of `query`, the dots that have them all, and a test of whether a group is called so. */
export function search(query) {
  const words = folded(query).split(/\s+/).filter(Boolean);
  if (words.length === 0) return undefined;
  const hasAll = (text) => words.every((word) => text.includes(word));
  haystacks ??= allDots.map((dot) => folded(`${facts.names[dot] ?? ""} ${facts.texts[dot] ?? ""}`));
  const dots = new Set(allDots.filter((dot) => hasAll(haystacks[dot])));
  const names = (group) => hasAll(folded(group.name)) || query.trim() === String(group.number);
  return { words, dots, names };
}
