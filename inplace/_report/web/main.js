// Unpack the data, and keep the listing, the details and the table on one selection.

const MAX_LINKS = 40;
const STATES = { "in-place": "is in place", fresh: "gets a new buffer", copied: "is copied" };

const data = JSON.parse(document.getElementById("data").textContent);
const text = (index) => data.strings[index];
const values = data.values.map(([name, line, type, aliasSet, equivalenceSet], id) => (
  { id, name, line, type: text(type), aliasSet, equivalenceSet }
));
const operands = data.operands.map(([value, line, op, state, reason, origin, witness], id) => (
  { id, value, line, op: text(op), state: text(state), reason: text(reason), origin: text(origin), witness }
));
const costs = data.costs.map(([value, operand, line, copies, bytes, isEstimate, finding, op, cause, why]) => (
  { value, operand, line, copies, bytes, isEstimate, finding, name: values[value].name, op: text(op), cause: text(cause), why: text(why) }
));
const costOf = new Map(costs.filter((cost) => cost.operand >= 0).reverse().map((cost) => [cost.operand, cost]));

let selected = { aliasSet: -1, witness: [] };

function classesOf(value, operand) {
  const [defined, write, read] = selected.witness;
  const isUse = operand >= 0;
  const state = !isUse ? "definition" : costOf.get(operand)?.copies ? "copied" : operands[operand].state;
  const role = !isUse ? (value === defined ? "defined" : "") : operand === write ? "write" : operand === read ? "read" : "";
  return `${state} ${values[value].aliasSet === selected.aliasSet ? "alias" : ""} ${role}`;
}

// A click on a definition shows the first conflict over that value.
function pick(id, operandId, cost = costOf.get(operandId)) {
  const value = values[id];
  const operand = operands[operandId] ?? operands.find((use) => use.witness?.[0] === id);
  selected = { aliasSet: value.aliasSet, witness: operand?.witness ?? [] };
  table.current = cost ?? costOf.get(operand?.id);
  const heading = element("h2", "", value.name, " ", element("span", "type", value.type));
  const parts = [...aboutUse(operand, table.current), ...aboutSets(value)];
  document.getElementById("details").replaceChildren(heading, ...parts);
  listing.draw();
  table.draw();
}

function link(label, line) {
  const node = element("button", "", label);
  node.onclick = () => listing.goTo(line);
  return node;
}

function* aboutUse(operand, cost) {
  const strong = (words) => element("b", "", words);
  if (cost?.why) yield element("p", "", strong(`${cost.op} ${cost.copies ? "copies" : "allocates"} it`), `: ${cost.why}.`);
  else if (operand) {
    const headline = `In ${operand.op}, ${values[operand.value].name} ${STATES[operand.state]}`;
    yield element("p", "", strong(headline), `: ${operand.reason}.`);
  }
  if (operand?.origin) yield element("p", "dim", `The op comes from ${operand.origin}.`);
  if (operand?.witness) {
    const [defined, write, read, steps] = operand.witness;
    const row = (role, line, words) => element("p", "", element("span", `mark ${role}`, role), link(`line ${line}`, line), words);
    yield row("defined", values[defined].line, values[defined].name);
    for (const [target, words] of steps.slice(0, MAX_LINKS)) yield row("alias", values[target].line, words);
    yield row("write", operands[write].line, operands[write].op);
    if (read >= 0) yield row("read", operands[read].line, operands[read].op);
  }
  for (const remedy of data.remedies[cost?.finding] ?? []) yield element("p", "help", remedy);
}

function* aboutSets(value) {
  const others = values.filter((other) => other.aliasSet === value.aliasSet && other !== value);
  const isSame = (other) => other.equivalenceSet === value.equivalenceSet;
  if (!others.length) yield element("p", "dim", "No other value shares its buffer.");
  for (const [title, members] of [["Equivalent", others.filter(isSame)], ["May alias", others.filter((o) => !isSame(o))]]) {
    const links = members.slice(0, MAX_LINKS).flatMap((member) => [link(member.name, member.line), " "]);
    if (links.length) yield element("p", "", `${title} (${members.length}): `, ...links, members.length > MAX_LINKS ? "…" : "");
  }
}

function pickCost(cost) {
  pick(cost.value, cost.operand, cost);
  listing.goTo(cost.line);
}

const listing = new Listing(document.getElementById("listing"), data.lines, classesOf, pick);
const table = new CostTable(costs, pickCost);
new MemoryPlot(data.memory, (line) => listing.goTo(line));

document.title = `${data.name} - inplace`;
document.getElementById("name").textContent = data.name;
document.getElementById("summary").textContent = data.summary;
document.getElementById("details").append(element("p", "dim", "Click a tensor to see its alias set and its decision."));
document.getElementById("search").onkeydown = (event) => {
  if (event.key === "Enter" && event.target.value) listing.find(event.target.value);
};
if (costs.length) pickCost(table.shown[0]);
