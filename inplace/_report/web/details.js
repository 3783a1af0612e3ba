// What is known of the picked tensor: its decision, its conflict, its remedies and its alias set.

const MAX_LINKS = 40;
const STATES = { "in-place": "is in place", fresh: "gets a new buffer", copied: "is copied" };

class Details {
  // `onLine(line)` and `onPick(value)` follow a link.
  constructor({ values, operands, groups, command }, onLine, onPick) {
    Object.assign(this, { values, operands, groups, command, onLine, onPick, shown: null });
  }

  show({ value, operand, cost }) {
    const key = [value?.id, operand?.id, cost?.id].join();
    if (key === this.shown) return; // or a link that was just followed would lose the focus
    this.shown = key;
    const parts = value
      ? [
          element("h2", "", value.name, " ", element("span", "type", value.type)),
          ...this.decision(operand, cost),
          ...this.conflict(operand),
          ...this.remedies(cost),
          ...this.sets(value),
        ]
      : [element("p", "dim", "Click a tensor, or walk to one with the arrow keys, to see its decision and its alias set.")];
    byId("details").replaceChildren(...parts);
    byId("details").scrollTop = 0;
  }

  *decision(operand, cost) {
    const say = (headline, reason) => element("p", "", element("b", "", headline), `: ${reason}.`);
    const price = cost ? ` (${cost.price})` : "";
    if (cost?.why) yield say(`${cost.op} ${cost.copies ? "copies" : "allocates"} it${price}`, cost.why);
    else if (operand) {
      yield say(`In ${operand.op}, ${this.values[operand.value].name} ${STATES[operand.state]}${price}`, operand.reason);
    }
    for (const note of cost?.notes ?? (operand?.origin ? [`the op comes from ${operand.origin}`] : [])) {
      yield element("p", "dim", `Note: ${note}.`);
    }
  }

  *conflict(operand) {
    if (!operand?.witness) return;
    const [defined, write, read, steps] = operand.witness;
    const { values, operands } = this;
    const row = (role, line, words) => {
      const link = button(`line ${line}`, () => this.onLine(line, role));
      return element("p", "step", element("span", `mark ${role}`, role), link, words);
    };
    yield row("defined", values[defined].line, values[defined].name);
    for (const [target, words] of steps.slice(0, MAX_LINKS)) yield row("alias", values[target].line, words);
    yield row("write", operands[write].line, operands[write].op);
    if (read >= 0) yield row("read", operands[read].line, operands[read].op);
  }

  *remedies(cost) {
    if (!cost) return;
    for (const remedy of cost.remedies) yield element("p", "tried", remedy);
    if (!cost.isTried) {
      const words = cost.remedies.length ? "Not tried: other remedies. To try them:" : "Not tried: its remedies. To try them:";
      const command = `${this.command} --line ${cost.line}`.split(/( )/).map((word) => (word === " " ? word : element("span", "", word)));
      yield element("p", "untried", words, element("code", "", ...command));
    } else if (!cost.remedies.length) yield element("p", "tried failed", "Tried: no known remedy removes it alone.");
    const [count, total, remedies] = this.groups[cost.group];
    if (count === 1) return;
    const kind = cost.copies ? "copies" : "allocations";
    yield element("p", "dim", `It is one of ${FIGURE.format(count)} ${kind} like this, ${total} in all.`);
    if (cost.isTried && cost.remedies.length) return;
    for (const remedy of remedies) yield element("p", "tried group", element("b", "", "For the whole group: "), remedy);
  }

  *sets(value) {
    const others = this.values.filter((other) => other.aliasSet === value.aliasSet && other !== value);
    const isSame = (other) => other.equivalenceSet === value.equivalenceSet;
    if (!others.length) yield element("p", "dim", "No other value shares its buffer.");
    for (const [title, members] of [["Equivalent", others.filter(isSame)], ["May alias", others.filter((o) => !isSame(o))]]) {
      const links = members.slice(0, MAX_LINKS).flatMap((member) => [button(member.name, () => this.onPick(member)), " "]);
      if (links.length) yield element("p", "", `${title} (${members.length}): `, ...links, members.length > MAX_LINKS ? "…" : "");
    }
  }
}
