// What stands beside the map: a list of all groups, one group, or two side by side.

import { contrast, figureOf, pairColors, stack } from "./columns.js";
import { ancestors, columns, facts, levels } from "./data.js";
import { button, counted, element, figure, highlighted, paged } from "./dom.js";

/** The groups in a list before it must be extended, and in the menu of those to compare with. */
const LISTED = 200;
const OFFERED = 2000;
/** So few groups leave room in the list for what sets each apart. */
const FEW = 4;
const TIP_COLUMNS = 6;

export const hasWords = facts.texts.length + facts.names.length > 0;

function badge(group, color = group.color) {
  return element("span.badge", { "--color": color }, group.isNoise ? "–" : String(group.number));
}

/** The card that the page holds for a group, if it has one. */
function about(group) {
  const id = group.isNoise ? "about-noise" : `about-${group.level}-${group.number}`;
  return document.getElementById(id)?.content.cloneNode(true);
}

/** A dot's text and the cells that name it. */
function wording(dot, words = []) {
  const [name, text] = [facts.names[dot], facts.texts[dot]];
  return [
    name && element("b", {}, highlighted(name, words), " "),
    text && highlighted(text, words),
  ];
}

export function tooltip({ column }, group, dot) {
  const heading = element("p.title", {}, badge(group), element("b", {}, group.name));
  if (dot === undefined) return [heading, element("small", {}, group.caption)];
  const banded = new Set([column, ...columns].filter((own) => own?.codes));
  const value = ({ name, bands, codes }) => [
    element("dt", {}, name),
    element("dd", {}, bands[codes[dot]] ?? "(blank)"),
  ];
  return [
    heading,
    hasWords && element("p", {}, wording(dot)),
    banded.size > 0 && element("dl", {}, [...banded].slice(0, TIP_COLUMNS).map(value)),
  ];
}

/** The texts of some dots, those nearest to their group's name first. */
function quotes(dots, { level, found }, actions, showsGroup) {
  const { groupOf } = levels[level];
  const remoteness = (dot) => {
    const [x, y] = groupOf[dot].anchor ?? [0, 0];
    return Math.hypot(facts.x[dot] - x, facts.y[dot] - y);
  };
  const distinct = new Map(dots.map((dot) => [`${facts.names[dot]} ${facts.texts[dot]}`, dot]));
  const told = [...distinct.values()].filter((dot) => facts.names[dot] || facts.texts[dot]);
  told.sort((a, b) => remoteness(a) - remoteness(b));
  return paged("ul.quotes", told, 6, (dot) => {
    const group = groupOf[dot];
    const open = () => actions.select(group);
    return [
      showsGroup && button(".plain", open, { "aria-label": group.name }, badge(group)),
      element("span", {}, wording(dot, found?.words)),
    ];
  });
}

/** A group's line in a list, with its size or its matches, and its share of the colouring column. */
function entry(group, { column, found }, actions, largest) {
  const count = found && hasWords ? group.dots.filter((dot) => found.dots.has(dot)).length : 0;
  const open = (event) => actions.pick(group, event, true);
  const hover = {
    onpointerenter: ({ pointerType }) => pointerType === "mouse" && actions.preview(group),
    onpointerleave: () => actions.preview(undefined),
  };
  return button(
    ".entry",
    open,
    { "data-group": `${group.level}-${group.number}`, "--color": group.color, ...hover },
    badge(group),
    element("span.name", {}, highlighted(group.name, found?.words ?? [])),
    element("small", {}, count ? `${figure(count)} found` : figure(group.size)),
    column
      ? [stack(column, group.dots), element("small.figure", {}, figureOf(group, column))]
      : element("span.meter", { "--share": Math.min(1, group.size / largest) }),
  );
}

function entries(groups, state, actions) {
  const largest = groups.reduce((most, group) => Math.max(most, group.size), 1);
  return paged("ul.entries", groups, LISTED, (group) => entry(group, state, actions, largest));
}

/** All groups of the level, each under the group that it lies within. */
function overview(state, actions) {
  const { groups, count } = levels[state.level];
  const largest = groups.reduce((most, group) => Math.max(most, group.size), 1);
  const family = (group) => group.parent?.number ?? Number.MAX_SAFE_INTEGER;
  const sorted = [...groups].sort((a, b) => family(a) - family(b));
  const isRoomy = groups.length <= FEW && !state.column;
  const line = (group) => {
    const { parent } = group;
    const open = () => actions.select(parent);
    const size = parent && element("small", {}, figure(parent.size));
    return [
      parent?.parts[0] === group && button(".family", open, {}, parent.name, size),
      entry(group, state, actions, largest),
      isRoomy && about(group)?.querySelector(".terms, .differences"),
    ];
  };
  return [
    element("h3", { tabindex: -1 }, counted(count, "cluster")),
    paged("ul.entries", sorted, LISTED, line),
  ];
}

function results(state, actions) {
  const { found, matching } = state;
  const rows = hasWords && `${counted(found.dots.size, "row")} on the map, and `;
  const total = found.dots.size + matching.length;
  return [
    element(
      "h3",
      { tabindex: -1 },
      total ? [rows, counted(matching.length, "cluster")] : "No match",
    ),
    found.dots.size > 0 && quotes([...found.dots], state, actions, true),
    entries(matching, state, actions),
  ];
}

function trail(group, actions) {
  const up = (above) => [" › ", button(".plain", () => actions.select(above), {}, above.name)];
  const all = button(".plain", () => actions.select(undefined), {}, "← All clusters");
  return element("nav", { "aria-label": "Way back" }, all, ancestors(group).map(up));
}

function rivals({ selected, other }, actions) {
  const { groups } = levels[selected.level];
  const option = (group, at) =>
    group !== selected &&
    (at < OFFERED || group === other) &&
    element(
      "option",
      { value: at, selected: group === other ? "" : undefined },
      group.isNoise ? group.name : `${group.number} · ${group.name}`,
    );
  const onchange = ({ target }) => actions.compare(groups[target.value]);
  const options = [element("option", { value: "" }, "All rows"), groups.map(option)];
  const menu = element("select", { onchange, id: "rival" }, options);
  return groups.length > 1 && element("label.field", {}, "Compare with", menu);
}

function part(title, content) {
  return content && [element("h4", {}, title), content];
}

function examples(group, state, actions) {
  const matches = group.dots.filter((dot) => state.found?.dots.has(dot));
  const dots = matches.length > 0 ? matches : group.dots;
  return dots.length > 0 && hasWords && quotes(dots, state, actions, false);
}

function details(state, actions) {
  const { selected: group } = state;
  const card = about(group);
  return [
    trail(group, actions),
    element("h3.title", { tabindex: -1 }, badge(group), group.name),
    element("p.size", {}, group.caption),
    rivals(state, actions),
    card,
    group.parts.length > 0 && part("Its parts", entries(group.parts, state, actions)),
    part("On the map", examples(group, state, actions)),
    part("Every column, against all rows", contrast(columns, [group])),
  ];
}

function comparison(state, actions) {
  const pair = [state.selected, state.other];
  const colors = pairColors(pair);
  const sides = (draw) => {
    const side = (group, at) => element("div", { "--color": colors[at] }, draw(group, at));
    return element("div.sides", {}, pair.map(side));
  };
  const heading = (group, at) => [
    element("h3.title", { tabindex: -1 }, badge(group, colors[at]), group.name),
    element("p.size", {}, group.caption),
    about(group)?.querySelector(columns.length > 0 ? ".terms" : ".terms, .differences"),
  ];
  return [
    trail(state.selected, actions),
    rivals(state, actions),
    sides(heading),
    part("Where they differ most", contrast(columns, pair)),
    hasWords && sides((group) => examples(group, state, actions)),
  ];
}

export function panel(state, actions) {
  if (state.selected) return (state.other ? comparison : details)(state, actions);
  return (state.found ? results : overview)(state, actions);
}
