// Unpack the data. All that the user chooses is one state, which the URL holds and every panel is drawn from.

const NUMBERS = ["cost", "value", "operand", "line", "hit", "all", "function", "arena", "step", "buffer", "zoom"];
const WORDS = ["find", "sort", "cause"];
const PICKED = [".picked", ".write", ".read", ".defined", ".alias"]; // what to bring into view on a line

const data = JSON.parse(byId("data").textContent);
const text = (index) => data.strings[index];
const values = data.values.map(([name, line, type, aliasSet, equivalenceSet], id) => (
  { id, name, line, type: text(type), aliasSet, equivalenceSet }
));
const operands = data.operands.map(([value, line, op, state, reason, origin, witness], id) => (
  { id, value, line, op: text(op), state: text(state), reason: text(reason), origin: text(origin), witness }
));
const costs = data.costs.map(([value, operand, line, copies, bytes, isEstimate, group, isTried, remedies, notes, ...texts], id) => {
  const [op, cause, why, price] = texts.map(text);
  const words = { name: values[value].name, op, cause, why, price, remedies: remedies.map(text), notes: notes.map(text) };
  return { id, value, operand, line, copies, bytes, isEstimate, group, isTried, ...words };
});
const costOf = new Map(costs.toReversed().map((cost) => [cost.operand >= 0 ? `use ${cost.operand}` : `value ${cost.value}`, cost]));

let state = {};
let picked = {};
let search = null;

// The state

function stateInUrl() {
  const given = [...new URLSearchParams(location.hash.slice(1))];
  const numbers = given.filter(([key, word]) => NUMBERS.includes(key) && /^\d+$/.test(word)).map(([key, word]) => [key, Number(word)]);
  return Object.fromEntries([...numbers, ...given.filter(([key]) => WORDS.includes(key))]);
}

// Back undoes a pick, but not each small move. `sight` is what to bring into view in the IR, if anything.
function change(changes, { isPick = false, sight = null } = {}) {
  state = Object.fromEntries(Object.entries({ ...state, ...changes }).filter(([, value]) => value !== undefined));
  const hash = `#${new URLSearchParams(state)}`;
  render(sight);
  if (hash !== location.hash) history[isPick ? "pushState" : "replaceState"](null, "", hash);
}

function restore() {
  state = stateInUrl();
  if (!values[state.value] && !costs[state.cost] && costs.length) state.cost = 0;
  byId("search").value = state.find ?? "";
  render(["mark.current", ...PICKED]);
}

// A pick of a definition shows the first conflict over that value.
function resolve() {
  const cost = costs[state.cost];
  const value = values[cost?.value ?? state.value];
  const use = operands[cost ? cost.operand : state.operand];
  const operand = use ?? (value && !cost ? operands.find((other) => other.witness?.[0] === value.id) : undefined);
  return { value, use, operand, cost: cost ?? costOf.get(`use ${operand?.id}`), line: (cost ?? use ?? value)?.line };
}

function render(sight) {
  picked = resolve();
  renderSearch();
  listing.show(Math.min(state.line ?? picked.line ?? 0, data.lines.length), search, sight);
  table.show(state, picked.cost);
  details.show(picked);
  memory.show(state, picked.line ?? data.focus);
}

// Picks

function pick(changes, line) {
  const index = memory.indexFor(line);
  const plot = index === memory.index ? { function: state.function } : { ...memory.about(index), function: undefined };
  const others = { cost: undefined, value: undefined, operand: undefined, line: undefined, buffer: undefined };
  change({ ...others, ...plot, ...changes }, { isPick: true, sight: PICKED });
}

const pickCost = (cost) => pick({ cost: cost.id }, cost.line);
const goTo = (line, role) => change({ line }, { sight: role ? [`.${role}`, ...PICKED] : PICKED });

function pickMark(value, operand, line) {
  const cost = costOf.get(operand >= 0 ? `use ${operand}` : `value ${value}`);
  if (cost) pickCost(cost);
  else pick({ value, operand: operand >= 0 ? operand : undefined }, line);
}

function pickBuffer(buffer, step) {
  const value = buffer.value ?? undefined;
  const others = value === undefined ? {} : { cost: costOf.get(`value ${value}`)?.id, value, operand: undefined };
  change({ ...others, line: buffer.line, function: memory.index, step, buffer: buffer.id }, { isPick: true, sight: PICKED });
}

function classesOf(value, operand) {
  const [defined, write, read] = picked.operand?.witness ?? [];
  const isUse = operand >= 0;
  const look = !isUse ? "definition" : costOf.get(`use ${operand}`)?.copies ? "copied" : operands[operand].state;
  const role = !isUse ? (value === defined ? "defined" : "") : operand === write ? "write" : operand === read ? "read" : "";
  const isPicked = value === picked.value?.id && operand === (picked.use?.id ?? -1);
  return `${look} ${values[value].aliasSet === picked.value?.aliasSet ? "alias" : ""} ${role} ${isPicked ? "picked" : ""}`;
}

// Search

const isLineNumber = (query) => /^\d+$/.test(query);

function searchFor(query) {
  if (!query || isLineNumber(query)) return null;
  return search?.query === query ? search : new Search(data.lines, query);
}

function renderSearch() {
  search = searchFor(state.find);
  if (search) search.current = search.hits[state.hit] ?? search.hits[0];
  const isPastEnd = isLineNumber(state.find) && Number(state.find) > data.lines.length;
  byId("hits").textContent = search?.status ?? (isPastEnd ? `The last line is ${FIGURE.format(data.lines.length)}` : "");
  byId("hits").className = search?.current ? "dim" : "none";
  byId("previous").disabled = byId("next").disabled = !search?.current;
}

function find(by) {
  const query = byId("search").value.trim() || undefined;
  const isNew = query !== state.find;
  search = searchFor(query);
  if (isLineNumber(query)) return change({ find: query, hit: undefined, line: Math.max(1, Number(query)) }, { sight: PICKED });
  if (!search?.hits.length) return change({ find: query, hit: undefined });
  const hit = isNew ? 0 : ((state.hit ?? 0) + by + search.hits.length) % search.hits.length;
  change({ find: query, hit, line: search.hits[hit].line }, { sight: ["mark.current"] });
}

// The panels

const listing = new Listing(byId("listing"), data.lines, { classesOf, onPick: pickMark, onLine: goTo });
const table = new CostTable(costs, data.causes, pickCost, change);
const details = new Details({ ...data, values, operands }, goTo, (value) => pick({ value: value.id }, value.line));
const memory = new MemoryPanel(data.memory, text, change, pickBuffer);

document.title = `${data.name} - inplace`;
for (const id of ["name", "summary", "scope"]) byId(id).textContent = data[id];
byId("search").oninput = () => find(0);
byId("next").onclick = () => find(1);
byId("previous").onclick = () => find(-1);
onKeys(byId("search"), { Enter: (event) => find(event.shiftKey ? -1 : 1), Escape: () => byId("listing").focus() });
onKeys(document.body, { "/": () => (byId("search").focus(), byId("search").select()), n: () => table.list.move(1), p: () => table.list.move(-1) });
addEventListener("popstate", restore);
restore();
