// Building the page. Text only ever enters it as text nodes, so a file's name is never markup.
'use strict';

const find = (selector) => document.querySelector(selector);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const themeColor = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

const number = (value, digits = 0) =>
    value.toLocaleString('en', {minimumFractionDigits: digits, maximumFractionDigits: digits});
const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

function duration(seconds) {
  if (seconds < 60) return `${number(seconds, seconds < 10 ? 2 : 1)} s`;
  const whole = Math.round(seconds);
  return `${number(Math.floor(whole / 60))} min ${whole % 60} s`;
}

/** `element("td.number", "12")` is a cell of that class, with those children. */
function element(kind, ...children) {
  const [tag, ...classes] = kind.split('.');
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

/** A table that shows `step` rows at first, and more on request. `heads` are its th elements. */
function longTable(heads, items, rowOf, step) {
  const body = element('tbody');
  const more = element('button');
  more.onclick = () => {
    const shown = body.rows.length;
    body.append(...items.slice(shown, shown + clamp(4 * shown, step, 2000)).map(rowOf));
    more.hidden = body.rows.length === items.length;
    more.textContent = `Show more (${number(items.length - body.rows.length)} to go)`;
  };
  more.onclick();
  const head = heads.length ? element('thead', element('tr', ...heads)) : '';
  return element('div.scroller', element('table', head, body), more);
}

/**
 * Shows the lines that `linesAt(x, y)` gives, if any, beside the mouse while it is on the canvas.
 */
function addTip(canvas, linesAt) {
  const tip = find('#tip');
  canvas.addEventListener('pointerleave', () => (tip.hidden = true));
  canvas.addEventListener('pointermove', (event) => {
    const lines = event.buttons ? null : linesAt(event.offsetX, event.offsetY);
    tip.hidden = !lines;
    if (!lines) return;
    tip.replaceChildren(...lines.map((line) => element('div.name', line)));
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - 360)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight)}px`;
  });
}

/**
 * Keeps a canvas at the screen's resolution. Returns a function that asks for `draw(time)` in the
 * next frame, as a change of size or of the colour scheme also does.
 */
function keepDrawn(canvas, draw) {
  let isDue = false;
  const redraw = () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame((time) => {
      isDue = false;
      for (const [side, length] of [
               ['width', canvas.clientWidth], ['height', canvas.clientHeight]]) {
        const pixels = Math.max(1, Math.round(length * Math.min(devicePixelRatio, 2)));
        if (canvas[side] !== pixels) canvas[side] = pixels;
      }
      draw(time);
    });
  };
  new ResizeObserver(redraw).observe(canvas);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', redraw);
  return redraw;
}
