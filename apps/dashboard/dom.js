// Views describe the page with h(), and patch() makes it so. Elements are updated in place, which keeps focus,
// selection and scrolling through each second's redraw. Strings only ever become text nodes and attribute values,
// so no name or record can turn into markup.

/**
 * @typedef {Record<string, unknown>} Props
 *   `on…` are handlers, `style` is an object, `value` is the property, and the rest are attributes.
 * @typedef {{tag: string, props: Props, children: Child[]}} Sketch
 * @typedef {Sketch | Node | string | number | false | null | undefined} Child
 *   A Node is placed as it is, for widgets that draw themselves.
 */

const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, Props>} */
const appliedProps = new WeakMap();

/**
 * @param {string} selector A tag with classes, as in "td.number".
 * @param {Props} props
 * @param {...(Child | Child[])} children
 * @returns {Sketch}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const className = [...classes, props.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: className || null }, children: children.flat() };
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, children) {
  children.forEach((child, index) => {
    const present = parent.childNodes[index];
    const node = nodeFor(child, present, parent);
    if (!present) parent.append(node);
    else if (node !== present) present.replaceWith(node);
    if (child && typeof child === "object" && !(child instanceof Node) && node instanceof Element) {
      patch(node, child.children);
      setProps(node, child.props);
    }
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/**
 * @param {Child} child
 * @param {Node | undefined} present
 * @param {Element} parent
 * @returns {Node}
 */
function nodeFor(child, present, parent) {
  if (child instanceof Node) return child;
  if (child && typeof child === "object") {
    if (present instanceof Element && present.localName === child.tag && appliedProps.has(present))
      return present;
    const isSvg = child.tag === "svg" || parent.namespaceURI === SVG;
    return isSvg ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
  }
  // What is left out keeps its place as empty text, so that its neighbours keep their elements.
  const text = child === false ? "" : String(child ?? "");
  if (!(present instanceof Text)) return document.createTextNode(text);
  if (present.data !== text) present.data = text;
  return present;
}

/**
 * @param {Element} element
 * @param {Props} props
 */
function setProps(element, props) {
  const before = appliedProps.get(element) ?? {};
  appliedProps.set(element, props);
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name];
    if (value === before[name]) continue;
    if (name === "style") setStyle(element, Object(before.style), Object(value));
    else if (name.startsWith("on") || name === "value") Reflect.set(element, name, value ?? null);
    else if (value === false || value === null || value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
}

/**
 * The content security policy forbids the style attribute, but not this.
 * @param {Element} element
 * @param {Record<string, string>} before
 * @param {Record<string, string>} wanted
 */
function setStyle(element, before, wanted) {
  const { style } = /** @type {HTMLElement} */ (element);
  for (const name of Object.keys({ ...before, ...wanted })) {
    if (wanted[name] !== before[name]) style.setProperty(name, wanted[name] ?? null);
  }
}
