// The IR. A line is a list of texts and marks, and a mark is [text, value, operand].

const GUTTER = 64;
const MARGIN = 48; // pixels that are shown beside what is brought into view

const textOf = (piece) => (typeof piece === "string" ? piece : piece[0]);

class Listing extends LongList {
  // `classesOf(value, operand)` styles a mark. `onPick(value, operand, line)` and `onLine(line)` hear of the user's moves.
  constructor(container, lines, { classesOf, onPick, onLine }) {
    super(container);
    Object.assign(this, { lines, classesOf, onPick, onLine, current: 0, search: null });
    onKeys(container, { ArrowRight: () => this.step(1), ArrowLeft: () => this.step(-1) });
    this.setCount(lines.length);
  }

  // Brings into view the first of `selectors` that the line has.
  show(line, search, selectors) {
    Object.assign(this, { current: line, search });
    if (!selectors || !line) return this.draw();
    this.reveal(line - 1);
    const target = selectors.map((selector) => this.rows.querySelector(`.line.current ${selector}`)).find(Boolean);
    const { scrollLeft, clientWidth } = this.container;
    const [left, right] = target ? [target.offsetLeft, target.offsetLeft + target.offsetWidth] : [0, 0];
    if (right + MARGIN < clientWidth) this.container.scrollLeft = 0;
    else if (left - MARGIN < scrollLeft + GUTTER || right + MARGIN > scrollLeft + clientWidth) {
      this.container.scrollLeft = Math.min(left - GUTTER - MARGIN, right - (clientWidth * 2) / 3);
    }
  }

  move(by) {
    this.onLine(clamp(this.current + by, 1, this.lines.length));
  }

  // To the next tensor, on this line or a later one; or backward.
  step(by) {
    for (let index = Math.max(this.current - 1, 0); this.lines[index]; index += by) {
      const marks = this.lines[index].filter(Array.isArray);
      if (by < 0) marks.reverse();
      const isPicked = ([, value, operand]) => this.classesOf(value, operand).includes("picked");
      const next = marks[index === this.current - 1 ? marks.findLastIndex(isPicked) + 1 : 0];
      if (next) return this.onPick(next[1], next[2], index + 1);
    }
  }

  row(index) {
    let column = 0;
    const pieces = this.lines[index].flatMap((piece) => {
      const text = textOf(piece);
      const parts = this.search?.marked(text, index, column) ?? [text];
      column += text.length;
      if (piece === text) return parts;
      const node = element("span", `mark ${this.classesOf(piece[1], piece[2])}`, ...parts);
      node.onclick = () => this.onPick(piece[1], piece[2], index + 1);
      return [node];
    });
    const number = element("span", "number", String(index + 1));
    return element("div", index + 1 === this.current ? "line current" : "line", number, ...pieces);
  }
}
