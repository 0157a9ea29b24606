// Puts the explorer in place of the plain map, and keeps its map, panel and controls in step.

import { bandColor, bandsOf, pairColors } from "./columns.js";
import { columns, facts, levels, search } from "./data.js";
import { button, element, figure, fill } from "./dom.js";
import { DotMap } from "./map.js";
import { hasWords, panel, tooltip } from "./panel.js";

const state = {
  level: facts.level,
  /** The open group, the one that it is compared with, and the one under the pointer in a list. */
  selected: undefined,
  other: undefined,
  previewed: undefined,
  /** The column that colours the dots, and the one band of it that is lit. */
  column: undefined,
  band: undefined,
  /** What the search has found, and the groups that match, best first. */
  found: undefined,
  matching: undefined,
};

const actions = {
  select(group, reveals = true) {
    update({ selected: group, other: undefined, level: group?.level ?? state.level });
    if (reveals) group ? map.reveal([group]) : map.view.reset();
  },
  compare(group) {
    update({ other: group });
    map.reveal([state.selected, group].filter(Boolean));
  },
  /** A click with the shift key compares. */
  pick(group, { shiftKey }, reveals) {
    const isRival = group && group.level === state.selected?.level && group !== state.selected;
    if (shiftKey && isRival) actions.compare(group);
    else actions.select(group, reveals);
  },
  preview(group) {
    if (group === state.previewed) return;
    state.previewed = group;
    showMap();
  },
};

const map = new DotMap({
  describe: (group, dot) => tooltip(state, group, dot),
  onPick: (group, event) => actions.pick(group, event, false),
});
const side = element("div.panel", { role: "region", "aria-label": "Clusters" });
const legend = element("div.legend", { role: "group", "aria-label": "Colours" });
const status = element("p.unseen", { role: "status" });
const query = element("input", {
  type: "search",
  "aria-label": "Search",
  placeholder: hasWords ? "Search the texts and clusters" : "Find a cluster",
  oninput: () => {
    update({ found: search(query.value), selected: undefined, other: undefined });
    map.view.reset();
  },
});
const levelButtons = levels.map(({ count }, level) =>
  button("", () => moveTo(level), { "aria-label": `Level ${level + 1}` }, figure(count)),
);

/** Shows another level, and there the open group's parent or largest part. */
function moveTo(level) {
  let group = state.selected;
  while (group && group.level > level) group = group.parent;
  while (group && group.level < level) group = [...group.parts].sort((a, b) => b.size - a.size)[0];
  update({ level, selected: group, other: undefined });
}

function colorMenu() {
  const banded = columns.filter((column) => column.codes);
  const option = (column, at) => element("option", { value: at }, column.name);
  const onchange = ({ target }) => {
    update({ column: banded[target.value], band: undefined });
    showLegend();
  };
  const options = [element("option", { value: "" }, "Cluster"), banded.map(option)];
  const menu = element("select", { onchange }, options);
  return banded.length > 0 && element("label.field", {}, "Colour by", menu);
}

function showLegend() {
  const { column } = state;
  const key = ({ name, band }) => {
    const toggle = ({ currentTarget }) => {
      update({ band: state.band === band ? undefined : band });
      for (const own of legend.children)
        own.ariaPressed = own === currentTarget && band === state.band;
    };
    const attributes = { "--color": bandColor(column, band), "aria-pressed": false };
    return button(".key", toggle, attributes, name);
  };
  fill(legend, column && bandsOf(column).map(key));
}

function showMap() {
  const { level, selected, other, previewed, column, band, found, matching } = state;
  const { groups, groupOf } = levels[previewed?.level ?? level];
  const chosen = previewed ? [previewed] : [selected, other].filter(Boolean);
  const pair = other && !previewed && pairColors(chosen);
  // A search that finds no row's words, as for a number, lights whole groups.
  const byWords = found?.dots.size > 0;
  const lit = new Set(chosen.length > 0 ? chosen : (matching ?? groups));
  const colorOf = (dot) => {
    const group = groupOf[dot];
    if (!lit.has(group) || (byWords && chosen.length === 0 && !found.dots.has(dot))) return;
    if (!column) return pair ? pair[chosen.indexOf(group)] : group.color;
    if ((band ?? column.codes[dot]) === column.codes[dot])
      return bandColor(column, column.codes[dot]);
  };
  const named = matching ?? groups;
  map.show({ level: previewed?.level ?? level, colorOf, chosen, named, lit, hasHaze: !column });
}

/** The groups that are called so, and then those with the most matching dots. */
function matches({ dots, names }, groups) {
  const score = (group) =>
    group.dots.filter((dot) => dots.has(dot)).length + (names(group) ? facts.nRows : 0);
  const scored = groups.map((group) => [score(group), group]).filter(([own]) => own > 0);
  return scored.sort((a, b) => b[0] - a[0]).map(([, group]) => group);
}

let listScroll = 0;

function update(changes) {
  const [before, focused] = [
    { ...state },
    side.contains(document.activeElement) && document.activeElement,
  ];
  if (!before.selected) listScroll = side.scrollTop;
  Object.assign(state, changes, { previewed: undefined });
  state.matching = state.found && matches(state.found, levels[state.level].groups);
  const scroll = side.scrollTop;
  fill(side, panel(state, actions));
  const isSameList = state.found === before.found && state.level === before.level;
  if (state.selected) side.scrollTop = state.selected === before.selected ? scroll : 0;
  else side.scrollTop = isSameList ? listScroll : 0;
  status.textContent = side.querySelector("h3").textContent;
  // The keyboard keeps its place: on the same menu, or on the line of the group that was closed.
  if (focused) {
    const { level, number } = before.selected ?? {};
    const place = focused.id ? `#${focused.id}` : `[data-group="${level}-${number}"]`;
    (side.querySelector(place) ?? side.querySelector("h3")).focus({ preventScroll: true });
  }
  for (const [level, own] of levelButtons.entries()) own.ariaPressed = level === state.level;
  showMap();
}

function onKey(event) {
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    query.focus();
  } else if (event.key === "Escape" && state.selected) {
    event.preventDefault();
    state.other ? actions.compare(undefined) : actions.select(undefined);
  }
}

const section = document.getElementById("explorer");
const levelMenu = element(
  "div.field",
  { role: "group", "aria-label": "Level" },
  "Groups",
  element("div.switch", {}, levelButtons),
);
const controls = element("div.controls", {}, query, levels.length > 1 && levelMenu, colorMenu());
const explorer = element(
  "div.explorer",
  { onkeydown: onKey },
  controls,
  element("div.main", {}, map.node, legend),
  side,
  status,
);
section.querySelector(".map").after(explorer);
section.classList.add("live");
update({});

// The titles on the cards and in the table of sizes lead to their clusters.
for (const title of document.querySelectorAll("[data-cluster]")) {
  const open = () => {
    actions.select(levels[facts.level].groups[title.dataset.cluster]);
    explorer.scrollIntoView({ block: "nearest" });
    side.querySelector("h3").focus({ preventScroll: true });
  };
  title.replaceWith(
    button(".title.plain", open, { title: "Show on the map" }, [...title.childNodes]),
  );
}
