// One function's buffers over time. Each is a band: stacked on the older ones, or at its offset in an arena.

const [LEFT, RIGHT, TOP, BOTTOM] = [84, 12, 10, 18];
const COLORS = ["#4e79a7", "#f28e2c", "#76b7b2", "#e15759", "#59a14f", "#edc949", "#af7aa1", "#ff9da7", "#9c755f", "#8cb5dd"];

const colorOf = (buffer) => COLORS[buffer.id % COLORS.length];

class Plot {
  constructor(canvas) {
    Object.assign(this, { canvas, scene: null, columns: [] });
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  // The scene has a `timeline`, an `arena` or none, the steps `from` and `to`, the `step` and the `buffer` that are picked.
  show(scene) {
    this.scene = scene;
    this.draw();
  }

  x(step) {
    const { from, to } = this.scene;
    return LEFT + ((this.canvas.clientWidth - LEFT - RIGHT) * (step - from)) / (to - from);
  }

  get top() {
    return Math.max(1, this.scene.arena?.bytes ?? this.scene.timeline.peak);
  }

  y(bytes) {
    const height = this.canvas.clientHeight - TOP - BOTTOM;
    return TOP + height * (1 - bytes / this.top);
  }

  // Where several steps share a pixel, the one with most bytes is drawn, so that no peak is lost.
  *layOut() {
    const { timeline, arena, from, to } = this.scene;
    const stride = Math.ceil((to - from) / Math.max(1, this.canvas.clientWidth - LEFT - RIGHT));
    const waiting = arena ? timeline.buffers.filter((buffer) => buffer.arena === arena.id && buffer.offset !== null) : timeline.buffers;
    let [live, next] = [[], 0];
    for (let start = from; start < to; start += stride) {
      const end = Math.min(to, start + stride);
      let step = start;
      for (let other = start; other < end; other++) if (timeline.live[other] > timeline.live[step]) step = other;
      while (waiting[next]?.first <= step) live.push(waiting[next++]);
      live = live.filter((buffer) => buffer.last >= step);
      yield { step, left: Math.round(this.x(start)), right: Math.round(this.x(end)), live };
      live = live.slice();
    }
  }

  *bands({ live }) {
    let below = 0;
    for (const buffer of live) {
      const low = this.scene.arena ? buffer.offset : below;
      below += buffer.bytes;
      yield { buffer, top: this.y(low + buffer.bytes), bottom: this.y(low) };
    }
  }

  // The step at a point, and the buffer if there is one.
  at({ offsetX, offsetY }) {
    const column = this.columns.find(({ right }) => offsetX < right) ?? this.columns.at(-1);
    const band = column && [...this.bands(column)].find(({ top, bottom }) => top <= offsetY && offsetY <= bottom);
    return { step: column?.step, buffer: band?.buffer };
  }

  draw() {
    const { canvas, scene } = this;
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    this.columns = scene ? [...this.layOut()] : [];
    if (!scene) return;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.drawAxes(pen);
    for (const column of this.columns) this.drawColumn(pen, column);
    this.drawMarks(pen);
  }

  drawColumn(pen, column) {
    let painted = Infinity; // bands that are thinner than a pixel share one
    for (const { buffer, top, bottom } of this.bands(column)) {
      const isPicked = buffer === this.scene.buffer;
      if (!isPicked && Math.abs(painted - top) < 0.5) continue;
      pen.fillStyle = isPicked ? "#1f2328" : colorOf(buffer);
      pen.globalAlpha = buffer.isDynamic && !isPicked ? 0.55 : 1;
      const height = (this.scene.arena ? bottom : Math.min(painted, this.y(0))) - top;
      pen.fillRect(column.left, top, column.right - column.left, Math.max(height > 4 ? height - 0.6 : height, isPicked ? 2 : 0.5));
      painted = top;
    }
    pen.globalAlpha = 1;
  }

  drawAxes(pen) {
    const { timeline, arena, from, to } = this.scene;
    const width = this.x(to) - LEFT;
    Object.assign(pen, { font: "11px system-ui, sans-serif", textAlign: "right" });
    for (const bytes of new Set([0, Math.floor(this.top / 2), this.top])) {
      pen.fillStyle = "#d8dee4";
      pen.fillRect(LEFT, Math.round(this.y(bytes)), width, 1);
      pen.fillStyle = "#59636e";
      pen.fillText((bytes && timeline.isEstimate ? "≈ " : "") + size(bytes), LEFT - 6, this.y(bytes) + 4);
    }
    pen.textAlign = "center";
    const ticks = clamp(Math.floor(width / 110), 1, to - from);
    let before = 0;
    for (let k = 0; k < ticks; k++) {
      const step = from + Math.floor(((k + 0.5) * (to - from)) / ticks);
      if (timeline.lines[step] !== before) pen.fillText(`line ${(before = timeline.lines[step])}`, this.x(step + 0.5), this.y(0) + 14);
    }
  }

  drawMarks(pen) {
    const { timeline, step, from, to } = this.scene;
    pen.fillStyle = "#1f2328";
    pen.fillRect(this.x(step + 0.5) - 0.5, TOP, 1, this.y(0) - TOP);
    if (timeline.peakStep < from || timeline.peakStep >= to) return;
    pen.fillStyle = "#cf222e";
    pen.beginPath();
    pen.arc(this.x(timeline.peakStep + 0.5), TOP - 3, 4, 0, 2 * Math.PI);
    pen.fill();
  }
}
