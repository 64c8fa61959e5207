// Building elements, and bringing the page up to date without disturbing whoever is using it.
// Text only ever becomes text nodes, so a name or a note cannot become markup.

const SVG_TAGS = new Set(["svg", "g", "path", "line", "rect", "circle", "image", "text", "tspan"]);

export const byId = (id) => document.getElementById(id);

const nodes = (children) =>
  children.flat(Infinity).filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : new Text(child)));

/** An element, as in h("p.note", {title: "…"}, "text"). Children that are false or null vanish. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

/** Note where the focus is. The result puts it back there if it is lost, or as near as can be. */
export function keepFocus() {
  const around = [];
  for (let each = document.activeElement; each && each !== document.body; each = each.parentElement) {
    around.push(each);
  }
  const ids = [around[0]?.id, around[0]?.previousElementSibling?.id];
  const usable = (element) => element?.isConnected && !element.disabled && element.getClientRects().length > 0;
  return () => {
    if (!around.length || (document.activeElement !== document.body && usable(document.activeElement))) return;
    const near = around.flatMap((each) => [...each.querySelectorAll("button, a[href]")]);
    [around[0], ...ids.map(byId), ...near].find(usable)?.focus({ preventScroll: true });
  };
}

/** Make `parent` show `children`, changing only what differs. An id names an element for good. */
export function show(parent, ...children) {
  const restoreFocus = parent.contains(document.activeElement) ? keepFocus() : null;
  morph(parent, nodes(children));
  restoreFocus?.();
}

function morph(parent, wanted) {
  wanted.forEach((next, index) => {
    const old = parent.childNodes[index];
    if (!old) {
      parent.append(next);
    } else if (old.nodeName !== next.nodeName || old.id !== next.id) {
      old.replaceWith(next);
    } else if (old instanceof Text) {
      if (old.data !== next.data) old.data = next.data;
    } else {
      for (const { name } of [...old.attributes]) {
        if (!next.hasAttribute(name)) old.removeAttribute(name);
      }
      for (const { name, value } of next.attributes) {
        if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      }
      morph(old, [...next.childNodes]);
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

// Each tone has a shape of its own, so that colour is never the only sign.
const SHAPES = {
  danger: "M8 2h8l6 6v8l-6 6H8l-6-6V8zM12 7v6m0 4h.01",
  warning: "M12 3 22 21H2zM12 10v4m0 3.5h.01",
  sensor: "M12 2 22 12 12 22 2 12zM9.5 9.5l5 5m0-5-5 5",
  suspect: "M12 3a9 9 0 1 0 .01 0zM9.5 9.5a2.5 2.5 0 1 1 2.5 2.5v1.5m0 3h.01",
  unjudged: "M12 3a9 9 0 1 0 .01 0zM8 12h8",
  silent: "M12 3a9 9 0 1 0 .01 0zM5.6 5.6l12.8 12.8",
  learning: "M7 3h10v4l-5 5 5 5v4H7v-4l5-5-5-5z",
  stopped: "M4 4h16v16H4zM10 9v6m4-6v6",
  ok: "M12 3a9 9 0 1 0 .01 0zM8 12.5l3 3 5-6",
};

export const icon = (tone) =>
  h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: SHAPES[tone] }));

export const badge = (tone, label) => h(`span.badge.${tone}`, icon(tone), label);
