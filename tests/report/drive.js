// Uses the page as a person would, and leaves what it saw in the title.
window.onerror = (message) => (document.title = message);
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const click = (selector, text) => all(selector).find((node) => node.textContent.startsWith(text)).click();
const roles = () => [".defined", ".write", ".read"].map((role) => all(`#listing ${role}`).map(lineOf));
const lineOf = (node) => Number(node.parentNode.firstChild.textContent);
const search = (query) => {
  document.getElementById("search").value = query;
  document.getElementById("search").dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
};
const seen = { rolesAtFirst: roles(), details: texts("#details")[0], linesDrawn: all(".line").length };

seen.byBytes = texts("#rows .cost :first-child");
click("#columns button", "bytes");
seen.byBytesAscending = texts("#rows .cost :first-child");
click("#rows .cost", "13");
seen.rolesOfRow = roles();

click("#listing .mark", "%mid");
seen.aliases = [...new Set(texts("#listing .alias"))];

search("<img");
seen.found = texts(".line.current")[0];
click("#rows .cost", "21");
seen.origin = texts("#details")[0];
seen.elementsFromInput = all("img").length + ("injected" in window);

search("30000");
seen.lastLine = texts(".line.current")[0];

const { width, height } = document.getElementById("plot");
seen.isPlotted = document.getElementById("plot").getContext("2d").getImageData(0, 0, width, height).data.some(Boolean);
seen.peak = texts("#peak")[0];
seen.requests = performance.getEntriesByType("resource").length;
document.title = JSON.stringify(seen);
