// The sortable table of copies.

const COLUMNS = ["line", "name", "op", "cause", "bytes"];

class CostTable extends LongList {
  constructor(costs, onPick) {
    super(document.getElementById("rows"), (index) => this.row(this.shown[index]));
    const box = document.getElementById("allocations");
    Object.assign(this, { costs, onPick, box, column: "bytes", direction: -1, current: null });
    box.checked = !costs.some((cost) => cost.copies);
    box.onchange = () => this.arrange();
    this.arrange();
  }

  sortBy(column) {
    this.direction = column === this.column ? -this.direction : column === "bytes" ? -1 : 1;
    this.column = column;
    this.arrange();
  }

  arrange() {
    const { column, direction, box } = this;
    this.shown = this.costs.filter((cost) => cost.copies || box.checked);
    this.shown.sort((a, b) => direction * ((a[column] > b[column]) - (a[column] < b[column])));
    const title = box.checked ? "Copies and allocations" : "Copies";
    document.getElementById("count").textContent = `${title} (${this.shown.length.toLocaleString("en")})`;
    document.getElementById("columns").replaceChildren(...COLUMNS.map((name) => this.heading(name)));
    this.container.scrollTop = 0;
    this.setCount(this.shown.length);
  }

  heading(name) {
    const node = element("button", "", name, name !== this.column ? "" : this.direction > 0 ? " ▲" : " ▼");
    node.onclick = () => this.sortBy(name);
    return node;
  }

  row(cost) {
    const texts = [String(cost.line), cost.name, cost.op, cost.cause, (cost.isEstimate ? "≈ " : "") + size(cost.bytes)];
    const cells = texts.map((text) => Object.assign(element("span", "", text), { title: text }));
    cells[1].className = `mark ${cost.copies ? "copied" : "fresh"}`;
    const node = element("div", cost === this.current ? "cost current" : "cost", ...cells);
    node.onclick = () => this.onPick(cost);
    return node;
  }
}
