// Mouse, touch and keys on a canvas, in its CSS pixels.
'use strict';

const ARROWS = {
  ArrowLeft: [1, 0],
  ArrowRight: [-1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1]
};
const ZOOM_KEYS = {
  '+': 1.25,
  '=': 1.25,
  '-': 0.8
};

/** Calls `drag(dx, dy, isPan)`, `zoom(factor, x, y)` and `click(x, y)`. */
function addGestures(canvas, {drag, zoom, click}) {
  const pointers = new Map();
  let travel = 0;
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    travel = 0;
  };
  canvas.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return;
    const [x, y] = [event.offsetX, event.offsetY];
    const [lastX, lastY] = pointers.get(event.pointerId);
    pointers.delete(event.pointerId);
    const [other] = pointers.values();
    pointers.set(event.pointerId, [x, y]);
    travel += Math.hypot(x - lastX, y - lastY);
    if (!other) return drag(x - lastX, y - lastY, event.shiftKey || event.buttons > 1);
    const span = (fromX, fromY) => Math.max(1, Math.hypot(fromX - other[0], fromY - other[1]));
    drag((x - lastX) / 2, (y - lastY) / 2, true);
    zoom(span(x, y) / span(lastX, lastY), (x + other[0]) / 2, (y + other[1]) / 2);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.onclick = (event) => {
    if (travel < 5) click(event.offsetX, event.offsetY);
  };
  // Until it is clicked, a canvas lets the page scroll past. A touchpad's pinch comes with Ctrl.
  canvas.onwheel = (event) => {
    if (document.activeElement !== canvas && !event.ctrlKey) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 5 : 1);
    zoom(Math.exp(-clamp(pixels, -150, 150) / 500), event.offsetX, event.offsetY);
  };
  canvas.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) {
      drag(30 * ARROWS[event.key][0], 30 * ARROWS[event.key][1], event.shiftKey);
    } else if (event.key in ZOOM_KEYS) {
      zoom(ZOOM_KEYS[event.key], canvas.clientWidth / 2, canvas.clientHeight / 2);
    } else
      return;
    event.preventDefault();
  };
}
