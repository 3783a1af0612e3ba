// Live bytes over time, and under it a bar for each buffer's lifetime.

const LEFT = 76;

class MemoryPlot {
  constructor(functions, onPick) {
    this.canvas = document.getElementById("plot");
    const select = document.getElementById("functions");
    if (typeof functions === "string" || !functions.length) {
      select.hidden = true;
      document.getElementById("hovered").textContent = functions.length ? functions : "Nothing is allocated.";
      return;
    }
    const measured = functions.map(measure).sort((a, b) => b.peak - a.peak);
    for (const { name } of measured) select.append(element("option", "", `@${name}`));
    select.onchange = () => this.show(measured[select.selectedIndex]);
    this.canvas.onmousemove = (event) => this.describe(this.bufferAt(event));
    this.canvas.onclick = (event) => onPick(this.bufferAt(event).line);
    this.show(measured[0]);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  show(shown) {
    this.shown = shown;
    const dynamic = shown.buffers.filter((buffer) => buffer.bytes === null).length;
    const besides = dynamic ? `, besides ${dynamic} of dynamic size` : "";
    document.getElementById("peak").textContent = `peak ${size(shown.peak)}${besides}`;
    this.draw();
  }

  x(step) {
    return LEFT + ((this.canvas.clientWidth - LEFT - 12) * step) / this.shown.live.length;
  }

  draw() {
    const { canvas } = this;
    const { live, peak, peakStep, buffers, lanes } = this.shown;
    const height = canvas.clientHeight;
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const base = height * 0.5;
    const y = (bytes) => base - ((base - 10) * bytes) / Math.max(peak, 1);
    pen.fillStyle = "#9cc3ee";
    pen.moveTo(LEFT, base);
    live.forEach((bytes, step) => {
      pen.lineTo(this.x(step), y(bytes));
      pen.lineTo(this.x(step + 1), y(bytes));
    });
    pen.lineTo(this.x(live.length), base);
    pen.fill();

    const pitch = Math.min(12, (height - base - 14) / lanes);
    for (const buffer of buffers) {
      buffer.y = base + 8 + pitch * (buffer.lane + 0.5);
      pen.fillStyle = buffer.first <= peakStep && peakStep <= buffer.last ? "#cf222e" : "#4b84c4";
      const width = Math.max(0.5, this.x(buffer.last + 0.9) - this.x(buffer.first));
      pen.fillRect(this.x(buffer.first), buffer.y - pitch * 0.4, width, Math.max(0.5, pitch * 0.8));
    }

    pen.fillStyle = "#cf222e";
    pen.fillRect(this.x(peakStep + 0.5) - 0.5, y(peak), 1, base - y(peak));
    pen.beginPath();
    pen.arc(this.x(peakStep + 0.5), y(peak), 4, 0, 2 * Math.PI);
    pen.fill();
    Object.assign(pen, { fillStyle: "#656d76", font: "11px system-ui, sans-serif", textAlign: "right" });
    pen.fillRect(LEFT, base, this.x(live.length) - LEFT, 1);
    pen.fillText(size(peak), LEFT - 8, 14);
    pen.fillText("0", LEFT - 8, base + 2);
    pen.fillText("lifetimes", LEFT - 8, base + 22);
  }

  bufferAt({ offsetX, offsetY }) {
    const distance = ({ first, last, y }) =>
      Math.max(0, this.x(first) - offsetX, offsetX - this.x(last + 1)) + Math.abs(y - offsetY);
    return this.shown.buffers.reduce((best, buffer) => (distance(buffer) < distance(best) ? buffer : best));
  }

  describe({ line, bytes }) {
    document.getElementById("hovered").textContent = `line ${line}: ${bytes === null ? "dynamic size" : size(bytes)}`;
  }
}

function measure({ name, steps, buffers: rows }) {
  const buffers = rows.map(([first, last, bytes, line]) => ({ first, last, bytes, line }));
  const live = new Array(steps + 2).fill(0);
  const ends = []; // of the last buffer in each lane
  for (const buffer of buffers.sort((a, b) => a.first - b.first)) {
    live[buffer.first] += buffer.bytes;
    live[buffer.last + 1] -= buffer.bytes;
    const free = ends.findIndex((end) => end < buffer.first);
    buffer.lane = free < 0 ? ends.length : free;
    ends[buffer.lane] = buffer.last;
  }
  let peakStep = 0;
  for (let step = 1; step < live.length; step++) {
    live[step] += live[step - 1];
    if (live[step] > live[peakStep]) peakStep = step;
  }
  return { name, buffers, live, peakStep, peak: live[peakStep], lanes: ends.length };
}
