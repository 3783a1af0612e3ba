// Long lists, and the IR as one of them. Text enters the page only as text nodes.

const ROW = 20;
const MAX_HEIGHT = 8e6; // browsers cannot scroll much further; beyond it a pixel stands for more

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

// Only the rows in sight exist.
class LongList {
  constructor(container, makeRow) {
    Object.assign(this, { container, makeRow, count: 0, spacer: element("div", ""), rows: element("div", "rows") });
    container.append(this.spacer, this.rows);
    container.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(container);
  }

  setCount(count) {
    this.count = count;
    this.spacer.style.height = `${Math.min(count * ROW, MAX_HEIGHT)}px`;
    this.draw();
  }

  get scale() {
    const height = this.container.clientHeight;
    return Math.max(1, (this.count * ROW - height) / (MAX_HEIGHT - height));
  }

  draw() {
    const { scrollTop, clientHeight } = this.container;
    const top = scrollTop * this.scale;
    const first = Math.floor(top / ROW);
    const length = Math.min(this.count - first, Math.ceil(clientHeight / ROW) + 1);
    this.rows.style.top = `${scrollTop - (top % ROW)}px`;
    this.rows.replaceChildren(...Array.from({ length }, (_, k) => this.makeRow(first + k)));
  }

  reveal(index) {
    const { scrollTop, clientHeight } = this.container;
    const y = index * ROW - scrollTop * this.scale;
    if (y < 0 || y > clientHeight - 2 * ROW) this.container.scrollTop = (index * ROW - clientHeight / 3) / this.scale;
    this.draw();
  }
}

class Listing extends LongList {
  // `classesOf(value, operand)` styles a mark, and `onPick(value, operand)` hears of a click on one.
  constructor(container, lines, classesOf, onPick) {
    super(container, (index) => this.line(index));
    Object.assign(this, { lines, classesOf, onPick, current: 0 });
    this.setCount(lines.length);
  }

  line(index) {
    const pieces = this.lines[index].map((piece) => (typeof piece === "string" ? piece : this.mark(index, ...piece)));
    const number = element("span", "number", String(index + 1));
    return element("div", index + 1 === this.current ? "line current" : "line", number, ...pieces);
  }

  mark(index, text, value, operand) {
    const node = element("span", `mark ${this.classesOf(value, operand)}`, text);
    node.onclick = () => {
      this.current = index + 1;
      this.onPick(value, operand);
    };
    return node;
  }

  goTo(line) {
    this.current = line;
    this.reveal(line - 1);
    const mark = this.rows.querySelector(".current .write, .current .read, .current .defined, .current .alias");
    const right = mark ? mark.offsetLeft + mark.offsetWidth + 60 : 0;
    this.container.scrollLeft = Math.max(0, right - this.container.clientWidth);
  }

  find(query) {
    if (/^\d+$/.test(query)) return this.goTo(Math.min(Number(query), this.lines.length));
    for (let k = 0; k < this.lines.length; k++) {
      const index = (this.current + k) % this.lines.length;
      const text = this.lines[index].map((piece) => (typeof piece === "string" ? piece : piece[0])).join("");
      if (text.includes(query)) return this.goTo(index + 1);
    }
  }
}
