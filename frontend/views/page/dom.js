// Finding the page's parts. Names from the report only ever go into `textContent`.

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
export function all(parent, selector) {
  return [...parent.querySelectorAll(selector)].filter((found) => found instanceof HTMLElement);
}

/**
 * @param {ParentNode} parent
 * @param {string} selector
 */
export function one(parent, selector) {
  const found = parent.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * The line under a figure. Saying nothing brings its instructions back.
 * @param {HTMLElement} figure
 * @returns {(text?: string) => void}
 */
export function readout(figure) {
  const line = one(figure, ".readout");
  const help = line.textContent;
  figure.addEventListener("pointerleave", () => say());
  /** @param {string} [text] */
  function say(text) {
    line.textContent = text ?? help;
    line.classList.toggle("live", text !== undefined);
  }
  return say;
}

/**
 * Handles the listed keys, and leaves the others and the browser's shortcuts alone.
 * @param {HTMLElement} element
 * @param {Record<string, () => void>} actions by key; letters in lower case
 */
export function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}
