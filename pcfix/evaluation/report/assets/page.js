// The 3D view. It draws into plain canvases, so it works without WebGL, over remote desktops and in print.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const RADIUS = 8192; // of the cloud's bulk, in stored coordinates
const camera = { azimuth: 30, elevation: 30, zoom: 1, right: 0, down: 0 };
let file, palette, panels = [], pending = false;

const short = (value) => String(Number(value.toPrecision(4)));

function add(parent, tag, text = "") {
  return Object.assign(parent.appendChild(document.createElement(tag)), { textContent: text });
}

function choose(number) {
  file = data.files[number];
  byId("chooser").selectedIndex = number;
  for (const first of document.querySelectorAll(".per-file:first-child")) {
    [...first.parentNode.children].forEach((part, i) => { part.hidden = i !== number; part.classList.add("shown"); });
  }
  for (const row of document.querySelectorAll("tr[data-file]")) row.classList.toggle("chosen", +row.dataset.file === number);
  byId("unit").textContent = file.unit;
  palette = file.palette.match(/.{6}/g).map((hex) => hex.match(/../g).map((byte) => parseInt(byte, 16)));
  const stops = palette.map((colour, i) => `rgb(${colour}) ${((i + 0.5) * 100) / palette.length}%`);
  byId("colours").style.background = `linear-gradient(to right, ${stops})`;
  byId("ticks").replaceChildren();
  for (const [share, label] of file.ticks) add(byId("ticks"), "span", label).style.left = `${share * 100}%`;
  byId("no-view").hidden = Boolean(file.view);
  byId("panels").replaceChildren();
  panels = (file.view?.clouds ?? []).map(addPanel);
  look(camera.azimuth, camera.elevation);
}

function addPanel(cloud) {
  const points = new Int16Array(Uint8Array.from(atob(cloud.data), (char) => char.charCodeAt(0)).buffer);
  const figure = add(byId("panels"), "figure"), count = points.length / 4;
  const shown = count < cloud.total ? `${count.toLocaleString("en")} of ` : "";
  add(add(figure, "figcaption", cloud.title), "small", `${shown}${cloud.total.toLocaleString("en")} points`);
  const ruler = add(figure, "div");
  ruler.className = "ruler";
  return { points, ruler, canvas: add(figure, "canvas") };
}

// The screen's right, down and away, in the file's axes.
function axes() {
  const turn = (camera.azimuth * Math.PI) / 180, tilt = (camera.elevation * Math.PI) / 180;
  const [c, s, ct, st] = [Math.cos(turn), Math.sin(turn), Math.cos(tilt), Math.sin(tilt)];
  const up = byId("up").value, order = data.upright[up.at(-1)], sign = up.length > 1 ? -1 : 1;
  return [[c, s, 0], [st * s, -st * c, -ct], [-ct * s, ct * c, -st]].map((axis) => {
    const turned = [];
    order.forEach((column, i) => { turned[column] = axis[i] * (i ? sign : 1); });
    return turned;
  });
}

// Turns to a view, and fits the bulk of the points into it.
function look(azimuth, elevation) {
  Object.assign(camera, { azimuth, elevation });
  if (!panels.length) return;
  const [across, along] = axes().map(([x, y, z]) => {
    let low = RADIUS, high = -RADIUS;
    for (const { points: p } of panels) {
      for (let i = 0; i < p.length; i += 4) {
        if (p[i] ** 2 + p[i + 1] ** 2 + p[i + 2] ** 2 > 1.01 * RADIUS ** 2) continue;
        const at = x * p[i] + y * p[i + 1] + z * p[i + 2];
        low = Math.min(low, at);
        high = Math.max(high, at);
      }
    }
    return { middle: (low + high) / 2, span: Math.max(high - low, RADIUS / 10) };
  });
  const { clientWidth, clientHeight } = panels[0].canvas;
  camera.zoom = 0.84 * Math.min(clientWidth / across.span, clientHeight / along.span); // pixels a stored unit
  camera.right = -across.middle;
  camera.down = -along.middle;
  panels.forEach(draw);
}

function draw({ points, canvas, ruler }) {
  const sharpness = Math.min(Math.max(devicePixelRatio, 1), 1.5), scale = camera.zoom * sharpness;
  const width = (canvas.width = Math.max(1, Math.round(canvas.clientWidth * sharpness)));
  const height = (canvas.height = Math.max(1, Math.round(canvas.clientHeight * sharpness)));
  const depths = new Float32Array(width * height).fill(Infinity), colours = new Uint8Array(width * height);
  const spacing = (1.7 * RADIUS * scale) / Math.sqrt(points.length / 4 + 1);
  const size = Math.ceil(Math.min(Math.max(1.3 * spacing, 2), 6));
  const [[rx, ry, rz], [dx, dy, dz], [ax, ay, az]] = axes();
  for (let i = 0; i < points.length; i += 4) {
    const x = points[i], y = points[i + 1], z = points[i + 2];
    const left = Math.round((rx * x + ry * y + rz * z + camera.right) * scale + (width - size) / 2);
    const top = Math.round((dx * x + dy * y + dz * z + camera.down) * scale + (height - size) / 2);
    if (left < 0 || top < 0 || left + size > width || top + size > height) continue;
    const depth = (ax * x + ay * y + az * z) * scale;
    for (let row = top; row < top + size; row++) {
      const inset = size > 3 && (row === top || row === top + size - 1) ? 1 : 0; // rounds the corners
      for (let at = row * width + left + inset, end = at + size - 2 * inset; at < end; at++) {
        if (depth < depths[at]) { depths[at] = depth; colours[at] = points[i + 3]; }
      }
    }
  }
  canvas.getContext("2d").putImageData(shade(depths, colours, width, height, Math.ceil(size / 2)), 0, 0);

  const perPixel = file.view.radius / RADIUS / camera.zoom, power = 10 ** Math.floor(Math.log10(130 * perPixel));
  const length = [5, 2, 1].find((step) => step * power <= 130 * perPixel) * power;
  ruler.style.width = `${(length / perPixel / canvas.clientWidth) * 100}%`; // a share, so that it stays true in print
  ruler.textContent = `${short(length)} ${file.unit}`;
}

// Eye-dome lighting: a pixel darkens by how far it lies behind its neighbours.
function shade(depths, colours, width, height, step) {
  const image = new ImageData(width, height), pixels = image.data;
  const behind = (at, other) => (other >= 0 && other < depths.length ? Math.max(depths[at] - depths[other], 0) : 0);
  for (let at = 0; at < depths.length; at++) {
    let colour = data.background, light = 1;
    if (depths[at] < Infinity) {
      const sum = behind(at, at - step) + behind(at, at + step) + behind(at, at - step * width) + behind(at, at + step * width);
      colour = palette[colours[at]];
      light = 0.5 + 0.5 * Math.exp(-sum / (5 * step));
    }
    for (let channel = 0; channel < 3; channel++) pixels[4 * at + channel] = colour[channel] * light;
    pixels[4 * at + 3] = 255;
  }
  return image;
}

function redraw() {
  if (!pending) requestAnimationFrame(() => { pending = false; panels.forEach(draw); });
  pending = true;
}

const view = byId("panels");
let pointer = null;
view.onpointerdown = (event) => { pointer = event; view.setPointerCapture(event.pointerId); };
view.onpointerup = view.onpointercancel = () => { pointer = null; };
view.oncontextmenu = (event) => event.preventDefault();
view.onpointermove = (event) => {
  if (pointer?.pointerId !== event.pointerId) return;
  const across = event.clientX - pointer.clientX, down = event.clientY - pointer.clientY;
  if (event.shiftKey || event.buttons > 1) {
    camera.right += across / camera.zoom;
    camera.down += down / camera.zoom;
  } else {
    camera.azimuth -= across / 2.5;
    camera.elevation = Math.min(Math.max(camera.elevation + down / 2.5, -90), 90);
  }
  pointer = event;
  redraw();
};
view.addEventListener("wheel", (event) => {
  event.preventDefault();
  camera.zoom = Math.min(Math.max(camera.zoom * Math.exp(-event.deltaY / 600), 0.002), 2);
  redraw();
}, { passive: false });

for (const button of document.querySelectorAll("[data-view]")) button.onclick = () => look(...button.dataset.view.split(" ").map(Number));
for (const row of document.querySelectorAll("tr[data-file]")) {
  row.onclick = () => { choose(+row.dataset.file); byId("chooser").scrollIntoView({ behavior: "smooth" }); };
}
byId("chooser").onchange = (event) => choose(event.target.selectedIndex);
byId("up").value = data.up;
byId("up").onchange = () => look(30, 30);
addEventListener("resize", () => look(camera.azimuth, camera.elevation));
if (data.files.length) choose(0);
