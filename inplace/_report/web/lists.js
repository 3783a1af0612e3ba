// Elements, figures and long lists. Text enters the page only as text nodes.

const ROW = 20;
const MAX_HEIGHT = 8e6; // browsers cannot scroll much further; beyond it a pixel stands for more
const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const FIGURE = new Intl.NumberFormat("en", { maximumFractionDigits: 1, roundingMode: "halfEven" });

const byId = (id) => document.getElementById(id);
const clamp = (number, low, high) => Math.max(low, Math.min(high, number));
const counted = (count, one, many = `${one}s`) => `${FIGURE.format(count)} ${count === 1 ? one : many}`;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function button(label, onclick) {
  return Object.assign(element("button", "", label), { onclick });
}

// As the terminal writes it: see `size` in words.py.
function size(bytes) {
  if (bytes >= 2 ** 63) return "8 EiB or more";
  const power = UNITS.findLastIndex((_, k) => bytes >= 1024 ** k);
  return power > 0 ? `${FIGURE.format(bytes / 1024 ** power)} ${UNITS[power]}` : `${bytes} B`;
}

const amount = (bytes, isEstimate) => (isEstimate ? "about " : "") + size(bytes);

// Calls the handler that has the key's name, in place of what the browser would do.
function onKeys(node, handlers) {
  node.addEventListener("keydown", (event) => {
    const isTyping = event.target !== node && event.target.matches("select, input[type=search]");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !handlers[event.key]) return;
    event.preventDefault();
    handlers[event.key](event);
  });
}

// Only the rows in sight exist. A subclass has `row(index)`, and `move(by)` for the keys.
class LongList {
  constructor(container) {
    Object.assign(this, { container, count: 0, spacer: element("div", ""), rows: element("div", "rows") });
    container.append(this.spacer, this.rows);
    container.addEventListener("scroll", () => this.follow());
    new ResizeObserver(() => this.follow()).observe(container);
    const page = () => Math.max(1, Math.floor(container.clientHeight / ROW) - 1);
    onKeys(container, {
      ArrowDown: () => this.move(1),
      ArrowUp: () => this.move(-1),
      PageDown: () => this.move(page()),
      PageUp: () => this.move(-page()),
      End: () => this.move(Infinity),
      Home: () => this.move(-Infinity),
    });
  }

  setCount(count) {
    this.count = count;
    this.spacer.style.height = `${Math.min(count * ROW, MAX_HEIGHT)}px`;
    this.rows.replaceChildren();
    this.draw();
  }

  get scale() {
    const height = this.container.clientHeight;
    return Math.max(1, (this.count * ROW - height) / (MAX_HEIGHT - height));
  }

  get sight() {
    return `${this.container.scrollTop} ${this.container.clientHeight}`;
  }

  follow() {
    if (this.sight !== this.drawn) this.draw();
  }

  draw() {
    const { scrollTop, clientHeight } = this.container;
    const top = scrollTop * this.scale;
    const first = Math.floor(top / ROW);
    const length = Math.min(this.count - first, Math.ceil(clientHeight / ROW) + 1);
    this.rows.style.top = `${scrollTop - (top % ROW)}px`;
    this.rows.replaceChildren(...Array.from({ length }, (_, k) => this.row(first + k)));
    this.drawn = this.sight;
  }

  reveal(index) {
    const { scrollTop, clientHeight } = this.container;
    const y = index * ROW - scrollTop * this.scale;
    if (y < 0 || y > clientHeight - 2 * ROW) this.container.scrollTop = (index * ROW - clientHeight / 3) / this.scale;
    this.draw();
  }
}

// A list of which one item is picked, by a click or by the keys. `cells(item)` gives the columns of a row.
class Choices extends LongList {
  constructor(container, className, cells, onPick) {
    super(container);
    Object.assign(this, { className, cells, onPick, items: [], current: undefined });
    onKeys(container, { Enter: () => this.move(0), " ": () => this.move(0) });
  }

  show(items, current) {
    const [isNew, hasMoved] = [items !== this.items, current !== this.current];
    Object.assign(this, { items, current });
    if (isNew) {
      this.container.scrollTop = 0;
      this.setCount(items.length);
    }
    if (isNew || hasMoved) items.includes(current) ? this.reveal(items.indexOf(current)) : this.draw();
  }

  move(by) {
    const now = this.items.indexOf(this.current);
    if (this.items.length) this.onPick(this.items[clamp(now + by, 0, this.items.length - 1)]);
  }

  row(index) {
    const item = this.items[index];
    const isCurrent = item === this.current;
    const cells = this.cells(item).map((cell) => (typeof cell === "string" ? element("span", "", cell) : cell));
    for (const cell of cells) cell.title = cell.textContent;
    const node = element("div", `row ${this.className}${isCurrent ? " current" : ""}`, ...cells);
    Object.assign(node, { id: `${this.className}-${index}`, role: "option", ariaSelected: isCurrent });
    node.onclick = () => this.onPick(item);
    if (isCurrent) this.container.setAttribute("aria-activedescendant", node.id);
    return node;
  }
}
