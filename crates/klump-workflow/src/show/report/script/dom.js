// Builds elements. Strings become text nodes, so a user's text is never read as markup.

/** `tag` is a name with any classes, as in `p.hint`. Attributes that start with `on` are listeners. */
export function element(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) node.style.setProperty(key, value);
    else if (value !== undefined) node.setAttribute(key, value);
  }
  return fill(node, ...children);
}

/** Replaces the children of `node`. Lists are flattened, and what is false, empty or absent is skipped. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Number.POSITIVE_INFINITY).filter(Boolean));
  return node;
}

export function button(tag, onclick, attributes, ...children) {
  return element(`button${tag}`, { type: "button", onclick, ...attributes }, ...children);
}

/** A list of the first `count` items, with a button that adds more. */
export function paged(tag, items, count, draw) {
  const list = element(tag);
  const more = button(".more", () => extend(4 * count)?.focus({ preventScroll: true }));
  function extend(step) {
    const start = list.children.length;
    const added = items.slice(start, start + step).map((item) => element("li", {}, draw(item)));
    list.append(...added);
    more.hidden = list.children.length === items.length;
    more.textContent = `Show more (${figure(items.length - list.children.length)} left)`;
    return more.hidden ? added[0]?.querySelector("button") : more;
  }
  extend(count);
  return [list, more];
}

/** `text`, with the parts that match `words` marked. */
export function highlighted(text, words) {
  if (words.length === 0) return text;
  const literal = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  const parts = text.split(new RegExp(`(${literal.join("|")})`, "i"));
  return parts.map((part, at) => (at % 2 ? element("mark", {}, part) : part));
}

export function figure(count) {
  return count.toLocaleString("en");
}

export function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function clamp(value, low, high) {
  return Math.min(high, Math.max(low, value));
}
