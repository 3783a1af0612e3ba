// The memory panel: which function and which view, the plot, and the buffers that are live at one step.

const FEWEST_STEPS = 8; // that the plot can be zoomed to

function measured({ name, line, lines, buffers: rows, arenas, note }, text) {
  const buffers = rows.map(([first, last, bytes, isDynamic, line, value, name, op, arena, offset], id) => (
    { id, first, last, bytes, isDynamic, line, value, name: text(name), op: text(op), arena, offset }
  ));
  const live = new Array(lines.length + 1).fill(0);
  for (const { first, last, bytes } of buffers) {
    live[first] += bytes;
    live[last + 1] -= bytes;
  }
  let peakStep = 0;
  for (let step = 1; step < lines.length; step++) {
    live[step] += live[step - 1];
    if (live[step] > live[peakStep]) peakStep = step;
  }
  const isEstimate = buffers.some((buffer) => buffer.isDynamic);
  const plans = arenas.map(([title, bytes, caption], id) => ({ id, title, bytes, caption }));
  return { name, line, lines, buffers, arenas: plans, note, live, peakStep, peak: live[peakStep], isEstimate };
}

class MemoryPanel {
  // `change(changes)` asks for another step, view or function, and `onPick(buffer, step)` hears of a buffer.
  constructor(memory, text, change, onPick) {
    this.timelines = typeof memory === "string" ? [] : memory.map((each) => measured(each, text));
    Object.assign(this, { change, onPick, plot: new Plot(byId("plot")), liveKey: null, live: [] });
    this.list = new Choices(byId("live"), "buffer", (buffer) => this.cells(buffer), (buffer) => onPick(buffer, this.step));
    for (const { name, peak, isEstimate } of this.timelines) byId("functions").add(new Option(`@${name} (${amount(peak, isEstimate)})`));
    if (this.timelines.length) return this.listen();
    for (const control of byId("memory").querySelectorAll(".bar *")) control.hidden = true;
    byId("caption").textContent = typeof memory === "string" ? `There is no plot, since ${memory}` : "There is no function.";
  }

  listen() {
    const { change, plot } = this;
    const toPeak = () => change({ step: undefined, buffer: undefined });
    byId("functions").onchange = ({ target }) => change(this.about(target.selectedIndex));
    byId("views").onchange = ({ target }) => change({ arena: target.selectedIndex ? target.selectedIndex - 1 : undefined });
    byId("peak").onclick = toPeak;
    byId("zoom-in").onclick = () => this.zoomBy(1);
    byId("zoom-out").onclick = () => this.zoomBy(-1);
    plot.canvas.onmousemove = (event) => this.describe(plot.at(event).buffer);
    plot.canvas.onmouseleave = () => this.describe(this.buffer);
    plot.canvas.onclick = (event) => {
      const { step, buffer } = plot.at(event);
      if (buffer) this.onPick(buffer, step);
      else change({ step, buffer: undefined });
    };
    const [closer, further] = [() => this.zoomBy(1), () => this.zoomBy(-1)];
    onKeys(plot.canvas, { ArrowLeft: () => this.move(-1), ArrowRight: () => this.move(1), Home: toPeak, "+": closer, "=": closer, "-": further });
  }

  // The changes that show a function from its start.
  about(index) {
    return { function: index, step: undefined, buffer: undefined, arena: undefined, zoom: undefined };
  }

  // The function that has a line; or without one, that with the highest peak.
  indexFor(line) {
    const better = line ? (a, b) => b.line <= line && (a.line > line || b.line > a.line) : (a, b) => b.peak > a.peak;
    return this.timelines.reduce((best, other, index) => (better(this.timelines[best], other) ? index : best), 0);
  }

  get mostZoom() {
    return Math.max(0, Math.floor(Math.log2(this.timeline.lines.length / FEWEST_STEPS)));
  }

  zoomBy(by) {
    this.change({ zoom: clamp(this.zoom + by, 0, this.mostZoom) || undefined });
  }

  // To the next step at which other buffers are live.
  move(by) {
    const changes = this.timeline.buffers.flatMap(({ first, last }) => (by > 0 ? [first, last + 1] : [first - 1, last]));
    const distance = changes.reduce((least, step) => ((step - this.step) * by > 0 ? Math.min(least, (step - this.step) * by) : least), Infinity);
    this.change({ step: clamp(this.step + by * distance, 0, this.timeline.lines.length - 1), buffer: undefined });
  }

  show(state, line) {
    const index = this.timelines[state.function] ? state.function : this.indexFor(line);
    const timeline = this.timelines[index];
    if (!timeline) return;
    if (timeline !== this.timeline) byId("views").replaceChildren(...["Live bytes", ...timeline.arenas.map((arena) => arena.title)].map((title) => new Option(title)));
    const steps = timeline.lines.length;
    Object.assign(this, { index, timeline, arena: timeline.arenas[state.arena], buffer: timeline.buffers[state.buffer] });
    Object.assign(this, { step: clamp(state.step ?? timeline.peakStep, 0, steps - 1), zoom: clamp(state.zoom ?? 0, 0, this.mostZoom) });
    this.showControls();
    this.showLive();
    const { arena, step, buffer } = this;
    const [from, to] = this.range(Math.ceil(steps / 2 ** this.zoom), steps);
    this.plot.show(timeline.buffers.length ? { timeline, arena, step, buffer, from, to } : null);
    this.describe(buffer);
  }

  // What is shown stays put for as long as it has the step.
  range(width, steps) {
    const old = this.plot.scene;
    if (old?.timeline === this.timeline && old.to - old.from === width && old.from <= this.step && this.step < old.to) return [old.from, old.to];
    const from = clamp(this.step - (width >> 1), 0, steps - width);
    return [from, from + width];
  }

  showControls() {
    const { timeline, arena } = this;
    byId("functions").selectedIndex = this.index;
    Object.assign(byId("views"), { hidden: !timeline.arenas.length, selectedIndex: arena ? arena.id + 1 : 0 });
    const peak = `peak ${amount(timeline.peak, timeline.isEstimate)} at line ${timeline.lines[timeline.peakStep]}`;
    Object.assign(byId("peak"), { hidden: !timeline.buffers.length, textContent: peak });
    byId("zoom-out").disabled = byId("zoom-in").disabled = !this.mostZoom;
  }

  showLive() {
    const { timeline, step } = this;
    if (this.liveKey !== `${this.index} ${step}`) {
      this.liveKey = `${this.index} ${step}`;
      this.live = timeline.buffers.filter(({ first, last }) => first <= step && step <= last).sort((a, b) => b.bytes - a.bytes);
    }
    const total = amount(timeline.live[step], this.live.some((buffer) => buffer.isDynamic));
    const when = `${step === timeline.peakStep ? "the peak, " : ""}line ${timeline.lines[step]}`;
    byId("moment").textContent = timeline.buffers.length ? `Live at ${when}: ${counted(this.live.length, "buffer")}, ${total}` : "No buffers";
    this.list.show(this.live, this.buffer);
  }

  cells(buffer) {
    const swatch = element("span", "swatch");
    swatch.style.background = colorOf(buffer);
    return [swatch, buffer.name, buffer.op, `line ${buffer.line}`, amount(buffer.bytes, buffer.isDynamic)];
  }

  describe(buffer) {
    const { timeline } = this;
    if (!buffer) return (byId("caption").textContent = this.arena?.caption ?? timeline.note);
    const offset = buffer.offset === null ? "an offset that is computed at run time" : `${timeline.isEstimate ? "about " : ""}byte ${FIGURE.format(buffer.offset)}`;
    const place = buffer.arena === null ? "" : `, at ${offset} of ${timeline.arenas[buffer.arena].title.replace("Plan: ", "")}`;
    const life = `live from line ${timeline.lines[buffer.first]} to line ${timeline.lines[buffer.last]}`;
    byId("caption").textContent = `${buffer.name} (${buffer.op}, line ${buffer.line}): ${amount(buffer.bytes, buffer.isDynamic)}, ${life}${place}.`;
  }
}
