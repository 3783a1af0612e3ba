// The table of copies, and their totals by cause.

const COLUMNS = ["line", "name", "op", "cause", "bytes"];

class CostTable {
  // `change(changes)` asks for another order or filter.
  constructor(costs, causes, onPick, change) {
    Object.assign(this, { costs, key: null, items: [] });
    this.list = new Choices(byId("rows"), "cost", (cost) => this.cells(cost), onPick);
    byId("allocations").onchange = (event) => change({ all: Number(event.target.checked), cause: undefined });
    this.headings = COLUMNS.map((name) => {
      const [first, second] = name === "bytes" ? [`-${name}`, name] : [name, `-${name}`];
      return button(name, () => change({ sort: this.sort === first ? second : first }));
    });
    byId("columns").append(...this.headings);
    this.causes = causes.map(([cause, copied, all]) => {
      const node = button("", () => change({ cause: this.cause === cause ? undefined : cause }));
      return { cause, copied, all, node };
    });
    byId("causes").append(...this.causes.map(({ node }) => node));
  }

  show({ sort = "-bytes", all = !this.costs.some((cost) => cost.copies), cause }, current) {
    const key = JSON.stringify([sort, Boolean(all), cause]);
    if (key !== this.key) {
      Object.assign(this, { key, sort, cause });
      this.arrange(Boolean(all));
    }
    this.list.show(this.items, current);
  }

  arrange(all) {
    const [column, direction] = this.sort.startsWith("-") ? [this.sort.slice(1), -1] : [this.sort, 1];
    const names = new Intl.Collator("en", { numeric: true });
    const compare = (a, b) => (typeof a === "string" ? names.compare(a, b) : a - b);
    this.items = this.costs.filter((cost) => (cost.copies || all) && [undefined, cost.cause].includes(this.cause));
    this.items.sort((a, b) => direction * compare(a[column], b[column]));
    byId("allocations").checked = all;
    byId("count").textContent = `${all ? "Copies and allocations" : "Copies"} (${FIGURE.format(this.items.length)})`;
    COLUMNS.forEach((name, k) => (this.headings[k].textContent = name + (name !== column ? "" : direction > 0 ? " ▲" : " ▼")));
    for (const total of this.causes) {
      const words = all ? total.all : total.copied;
      Object.assign(total.node, { hidden: !words, textContent: words, ariaPressed: total.cause === this.cause });
    }
  }

  cells(cost) {
    const name = element("span", `mark ${cost.copies ? "copied" : "fresh"}`, cost.name);
    return [String(cost.line), name, cost.op, cost.cause, amount(cost.bytes, cost.isEstimate)];
  }
}
