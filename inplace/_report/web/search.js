// The hits of a query. A name matches whole, so %4 is not %44; with * after it, as the start of a name.

class Search {
  constructor(lines, query) {
    const isName = /^[%@^#!][\w$.-]*\*?$/.test(query) && query.length > 1;
    const literal = (isName ? query.replace(/\*$/, "") : query).replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
    const pattern = new RegExp(literal + (!isName ? "" : query.endsWith("*") ? "[\\w$.-]*" : "(?![\\w$.-])"), "g");
    Object.assign(this, { query, isName, hits: [], byLine: new Map(), current: undefined });
    lines.forEach((pieces, index) => {
      for (const match of pieces.map(textOf).join("").matchAll(pattern)) {
        const hit = { line: index + 1, start: match.index, end: match.index + match[0].length };
        this.hits.push(hit);
        if (!this.byLine.has(index)) this.byLine.set(index, []);
        this.byLine.get(index).push(hit);
      }
    });
  }

  get status() {
    if (this.current) return `${FIGURE.format(this.hits.indexOf(this.current) + 1)} of ${FIGURE.format(this.hits.length)}`;
    const wider = this.isName && !this.query.endsWith("*") ? `; ${this.query}* finds longer names` : "";
    return `No hit${wider}`;
  }

  // A piece of a line, which starts at `column`, as texts and <mark>s.
  marked(text, index, column) {
    const parts = [];
    let done = 0;
    for (const hit of this.byLine.get(index) ?? []) {
      const [start, end] = [Math.max(hit.start - column, 0), Math.min(hit.end - column, text.length)];
      if (start >= end) continue;
      parts.push(text.slice(done, start), element("mark", hit === this.current ? "current" : "", text.slice(start, end)));
      done = end;
    }
    return [...parts, text.slice(done)];
  }
}
