// Draws the page from the JSON of DrawingJson(). All text enters the document
// as text nodes, never as markup.
"use strict";

const find = (id) => document.getElementById(id);
const cache = JSON.parse(find("data").textContent);
const classById = new Map(cache.classes.map((entry) => [entry.class, entry]));

const count = (number) => number?.toLocaleString("en-US") ?? "–";
const brief = (number) =>
  number.toLocaleString("en-US", { notation: "compact" });
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const label = (use) => use.replace("_", " ");
function bytes(size) {
  const power = Math.floor(Math.log2(Math.max(size, 1)) / 10);
  const amount = size / 1024 ** power;
  const digits = amount >= 100 ? amount.toFixed(0) : +amount.toPrecision(3);
  return `${digits} ${["B", "KiB", "MiB", "GiB"][power]}`;
}
function duration(milliseconds) {
  if (milliseconds === Infinity) return "never";
  const units = [["d", 864e5], ["h", 36e5], ["min", 6e4], ["s", 1e3]];
  const [name, size] = units.find(([, size]) => milliseconds >= size) ?? ["ms", 1];
  const amount = milliseconds / size;
  return `${amount >= 10 ? amount.toFixed(0) : +amount.toFixed(1)}\u00a0${name}`;
}

function add(parent, tag, attributes = {}, ...children) {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, value);
  }
  element.append(...children);
  return parent.appendChild(element);
}

function addSwatch(parent, color, text) {
  add(parent, "i", { class: "swatch", style: `background: ${color}` });
  parent.append(text);
}

function addTip(element, describe) {
  const tip = find("tip");
  element.addEventListener("mouseleave", () => (tip.hidden = true));
  element.addEventListener("mousemove", (event) => {
    tip.textContent = describe(event);
    tip.hidden = !tip.textContent;
    const room = document.documentElement.clientWidth - tip.offsetWidth;
    tip.style.left = `${Math.min(event.clientX + 12, room)}px`;
    tip.style.top = `${event.clientY + 16}px`;
  });
}

// Hues run from the smallest class in use to the largest.
const hue = (share) => `oklch(${0.58 + 0.2 * Math.sin(2.3 * share)} 0.14 ${285 - 260 * share})`;
function colorOfSize(size) {
  const rank = cache.classes.filter((entry) => entry.chunk_size < size).length;
  return hue(Math.min(rank / Math.max(cache.classes.length - 1, 1), 1));
}
for (const entry of cache.classes) entry.color = colorOfSize(entry.chunk_size);

function drawHeader() {
  document.title = `${cache.file} · slabcache`;
  find("file").textContent = cache.file;
  find("condition").textContent = find("condition").className = cache.condition;
  for (const option of cache.options.split(/ (?=-)/)) {
    add(find("options"), "span", {}, option).after(" ");
  }
  const gets = cache.hits + cache.misses;
  const lost = cache.settings.eviction === "none" ? "refusals" : "evictions";
  for (const [name, value] of [
    ["items", count(cache.items)],
    ["hit ratio", gets > 0 ? percent(cache.hits / gets) : "–"],
    [lost, count(cache[lost])],
    ["waste", percent(cache.waste)],
  ]) {
    const figure = add(find("figures"), "div");
    add(figure, "dt", {}, name);
    add(figure, "dd", {}, value);
  }
}

function drawMemory() {
  const limit = cache.settings.memory_limit;
  find("limit").textContent = `all ${bytes(limit)} of the limit`;
  for (const [use, size] of Object.entries(cache.memory)) {
    const color = `var(--${use})`;
    const style = `flex: ${size}; background: ${color}`;
    const segment = add(find("split"), "div", { style });
    addTip(segment, () => `${label(use)}: ${count(size)} bytes`);
    const figure = add(find("uses"), "div");
    addSwatch(add(figure, "dt"), color, label(use));
    add(add(figure, "dd", {}, bytes(size), " "), "small", {}, percent(size / limit));
  }
  const advice = find("advice");
  add(advice, "b", {}, "Advice");
  advice.append(cache.recommendation);
  add(advice, "span", {}, cache.diagnosis);
  advice.hidden = !cache.diagnosis && !cache.recommendation;
}

function drawRecoveries() {
  const { count: total, latest } = cache.recoveries;
  find("recoveries").hidden = total === 0;
  find("recovery-count").textContent = `${count(total)} since the cache was created`;
  for (const { time, description } of latest) {
    const row = add(find("recovery-list"), "div");
    add(row, "dt", {}, time);
    add(row, "dd", {}, description);
  }
}

// Each arrives as the name of its use, or as [class, used chunks].
const otherUses = ["index", "bookkeeping", "unused_pages"];
const pages = cache.page_map.map((page, number) => {
  if (!Array.isArray(page)) {
    return { number, use: page, fill: 1, rank: 1e6 + otherUses.indexOf(page) };
  }
  const [entry, used] = [classById.get(page[0]), page[1]];
  const fill = used / entry.chunks_per_page;
  return { number, entry, used, fill, rank: entry.class };
});
const columns = Math.ceil(Math.sqrt(pages.length * 1.55));

function arrangeMap() {
  pages.sort(
    find("by-address").checked
      ? (a, b) => a.number - b.number
      : (a, b) => a.rank - b.rank || b.fill - a.fill,
  );
  drawMap();
}

function drawMap(chosenClass) {
  const canvas = find("map");
  const width = 2 * canvas.clientWidth * devicePixelRatio;
  const step = Math.max(Math.floor(width / columns), 1);
  const side = step - Math.floor(step / 9);
  canvas.width = columns * step;
  canvas.height = Math.ceil(pages.length / columns) * step;
  const pen = canvas.getContext("2d");
  const theme = getComputedStyle(canvas);
  pages.forEach(({ entry, use, fill }, place) => {
    const x = (place % columns) * step;
    const y = Math.floor(place / columns) * step;
    const height = side * fill;
    const strength = !chosenClass || entry === chosenClass ? 1 : 0.15;
    pen.fillStyle = entry?.color ?? theme.getPropertyValue(`--${use}`);
    pen.globalAlpha = 0.22 * strength;
    pen.fillRect(x, y, side, side);
    pen.globalAlpha = strength;
    pen.fillRect(x, y + side - height, side, height);
  });
}

function describePage(event) {
  const step = find("map").clientWidth / columns;
  const row = Math.floor(event.offsetY / step);
  const page = pages[row * columns + Math.floor(event.offsetX / step)];
  if (!page) return "";
  const { number, use, entry, used } = page;
  if (!entry) return `page ${number}: ${label(use)}`;
  return `page ${number}: class ${entry.class}, ${bytes(entry.chunk_size)}
${count(used)} of ${count(entry.chunks_per_page)} chunks used`;
}

function drawMapKey() {
  if (cache.classes.length > 0) {
    const colors = [cache.classes[0], ...cache.classes].map((entry) => entry.color);
    const ramp = add(find("key"), "span", {}, bytes(cache.classes[0].chunk_size));
    const style = `background: linear-gradient(90deg, ${colors})`;
    add(ramp, "i", { class: "ramp", style });
    ramp.append(bytes(cache.classes.at(-1).chunk_size));
  }
  for (const use of otherUses) {
    addSwatch(add(find("key"), "span"), `var(--${use})`, label(use));
  }
}

// Each bar has `from` and `to` between 0 and 1, `value`, `color` and `tip`.
// Returns what places things along the x axis.
function drawBars(svg, bars) {
  const { width, height } = svg.viewBox.baseVal;
  const [left, top, bottom] = [38, 8, height - 20];
  const x = (share) => left + share * (width - left - 8);
  const most = Math.max(2, ...bars.map((bar) => bar.value));
  const unit = 10 ** Math.floor(Math.log10(most / 2));
  const half = Math.ceil(most / 2 / unit) * unit;
  const y = (items) => bottom - ((bottom - top) * items) / (2 * half);
  for (const items of [0, half, 2 * half]) {
    add(svg, "line", { x1: x(0), x2: x(1), y1: y(items), y2: y(items) });
    add(svg, "text", { class: "count", x: left - 6, y: y(items) + 4 }, brief(items));
  }
  for (const bar of bars.filter((bar) => bar.value > 0)) {
    const tall = Math.max(bottom - y(bar.value), 1);
    const rectangle = add(svg, "rect", {
      x: x(bar.from),
      y: bottom - tall,
      width: x(bar.to) - x(bar.from),
      height: tall,
      style: `fill: ${bar.color}`,
    });
    addTip(rectangle, () => bar.tip);
  }
  return {
    name: (at, text) => add(svg, "text", { x: x(at), y: height - 4 }, text),
    boundary: (at) =>
      add(svg, "line", { class: "boundary", x1: x(at), x2: x(at), y1: top, y2: bottom + 4 }),
  };
}

function drawSizes() {
  const low = Math.floor(Math.log2(cache.sizes[0]?.above || 16));
  const high = Math.log2(cache.sizes.at(-1)?.up_to ?? 1024) + 0.5;
  const place = (size) => (Math.log2(size) - low) / (high - low);
  const axis = drawBars(
    find("sizes"),
    cache.sizes.map(({ above, up_to, items }) => ({
      from: place(above),
      to: place(up_to),
      // The ranges differ in width, so a bar's area is its count.
      value: items / Math.log2(up_to / above),
      color: colorOfSize(up_to),
      tip: `${count(above + 1)} to ${count(up_to)} B: ${count(items)} items`,
    })),
  );
  for (const at of cache.chunk_sizes.map(place)) {
    if (at >= 0 && at <= 1) axis.boundary(at);
  }
  for (let power = low; power < high - 0.3; power += Math.ceil((high - low) / 9)) {
    axis.name(place(2 ** power), bytes(2 ** power));
  }
}

function drawTtls() {
  const place = (number) => number / cache.ttls.length;
  const axis = drawBars(
    find("ttls"),
    cache.ttls.map(({ range, items }, number) => ({
      from: place(number + 0.15),
      to: place(number + 0.85),
      value: items,
      color: range === "expired" ? "var(--expired)" : "var(--payload)",
      tip: `${range}: ${count(items)} items`,
    })),
  );
  cache.ttls.forEach(({ range }, number) =>
    axis.name(place(number + 0.5), range.replace("up to ", "≤")),
  );
}

// A column has a field, a heading, a format, and perhaps the colour of a meter.
// `entries` come in the order that `sorted` names: a field and a direction.
function drawTable(table, columns, entries, sorted, decorate = () => {}) {
  const drawRows = (ordered) => {
    table.tBodies[0].replaceChildren();
    for (const entry of ordered) {
      const row = add(table.tBodies[0], "tr");
      for (const [field, , format, meter] of columns) {
        const cell = add(row, "td", {}, format(entry[field], entry));
        if (!meter) continue;
        const stops = `var(--${meter}) ${percent(entry[field])}, var(--line) 0`;
        const style = `background: linear-gradient(90deg, ${stops})`;
        add(cell, "i", { class: "meter", style });
      }
      decorate(row, entry);
    }
  };
  const headings = table.tHead.rows[0];
  for (const [field, title] of columns) {
    const heading = add(headings, "th", { scope: "col" });
    add(heading, "button", {}, title);
    if (field === sorted[0]) heading.ariaSort = sorted[1];
    heading.addEventListener("click", () => {
      const sign = heading.ariaSort === "descending" ? 1 : -1;
      for (const other of headings.cells) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const compare = (a, b) => (a[field] > b[field]) - (a[field] < b[field]);
      drawRows([...entries].sort((a, b) => sign * compare(a, b)));
    });
  }
  drawRows(entries);
}

function drawClasses() {
  const columns = [
    ["class", "Class", String],
    ["chunk_size", "Chunk size", bytes],
    ["pages", "Pages", count],
    ["used_chunks", "Used chunks", count],
    ["free_chunks", "Free chunks", count],
    ["fill", "Fill", percent, "payload"],
    ["waste", "Waste", percent, "chunk_slack"],
    ["hits", "Hits", count],
    ["evictions", "Evictions", count],
  ];
  const table = find("classes");
  drawTable(table, columns, cache.classes, ["class", "ascending"], (row, entry) => {
    const [cell] = row.cells;
    addSwatch(cell, entry.color, cell.firstChild);
    row.addEventListener("mouseenter", () => drawMap(entry));
  });
  table.tBodies[0].addEventListener("mouseleave", () => drawMap());
}

function drawPrefixes() {
  const entries = cache.prefixes.map((entry) => ({
    ...entry,
    share: entry.bytes / cache.bytes,
    latest: entry.items_without_ttl > 0 ? Infinity : (entry.ttl_ms?.max ?? 0),
  }));
  const range = (latest, { ttl_ms }) => {
    if (latest === 0) return "expired";
    const soonest = ttl_ms?.min ?? latest;
    return soonest >= 0.98 * latest ? duration(latest) : `${duration(soonest)} to ${duration(latest)}`;
  };
  const columns = [
    ["pattern", "Keys", (pattern, entry) => (entry.is_remainder ? `${pattern} (others)` : pattern)],
    ["items", "Items", count],
    ["bytes", "Bytes", bytes],
    ["share", "Share", percent, "payload"],
    ["latest", "Expires in", range],
  ];
  find("keys").hidden = entries.length === 0;
  drawTable(find("prefixes"), columns, entries, ["bytes", "descending"], (row, entry) =>
    addTip(row, () => `${bytes(Math.round(entry.bytes / entry.items))} an item
${count(entry.items_without_ttl)} never expire, and ${count(entry.expired_items)} have expired`),
  );
}

function drawLargest() {
  const entries = cache.largest.map((entry) => ({ ...entry, ttl: entry.ttl_ms || Infinity }));
  const columns = [
    ["key", "Key", (key) => (key.length > 200 ? `${key.slice(0, 200)}…` : key)],
    ["bytes", "Bytes", bytes],
    ["ttl", "Expires in", duration],
  ];
  find("largest-count").textContent = `the top ${entries.length}`;
  drawTable(find("largest"), columns, entries, ["bytes", "descending"]);
}

drawHeader();
drawMemory();
drawRecoveries();
drawMapKey();
drawSizes();
drawTtls();
drawPrefixes();
drawLargest();
drawClasses();
arrangeMap();
find("by-address").addEventListener("change", arrangeMap);
addTip(find("map"), describePage);
addEventListener("resize", () => drawMap());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawMap());
