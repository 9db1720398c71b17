// The match graph as a matrix that zooms. A frame costs one pass over the pairs and one over the
// pixels, however many photos there are.
'use strict';

const GRAPH_MARGIN =
    10;  // CSS pixels at the top and left, where photos that are left out are marked.

const channelsOf = (color) => [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));

class MatchGraph {
  #canvas = find('#graph canvas');
  #cells = document.createElement('canvas');
  #report;
  #redraw;
  #shades;  // For each pair, 0 to 255.

  // In view are `span` photos, from `corner` on. They fall into `bins` cells each way.
  #corner = [0, 0];
  #span;
  #bins = 0;
  #photosInBin = 1;
  #firstBin = [0, 0];
  #strongest = new Int32Array();  // For each cell, one more than the index of a pair, or 0.

  constructor(report) {
    this.#report = report;
    this.#span = report.photos.length;
    const matches = report.pairs.filter((_, i) => i % 3 === 2);
    const fewest = matches.reduce((a, b) => Math.min(a, b), matches[0] ?? 1);
    const most = matches.reduce((a, b) => Math.max(a, b), fewest);
    const range = Math.log(most / fewest);
    this.#shades =
        Uint8Array.from(matches, (each) => (range ? (255 * Math.log(each / fewest)) / range : 255));
    find('#fewest').textContent = number(fewest);
    find('#most').textContent = count(most, 'match', 'matches');
    find('#graph-note').textContent = [
      report.photos.every(isPlaced) ? '' : 'Orange marks a photo that is left out.',
      matches.length < report.pairCount ?
          `Only the strongest ${number(matches.length)} pairs are shown.` :
          '',
    ].join(' ').trim();

    this.#redraw = keepDrawn(this.#canvas, () => this.#draw());
    report.addEventListener('choice', this.#redraw);
    addGestures(this.#canvas, {
      drag: (dx, dy) =>
          this.#move([dx, dy].map((step, axis) => this.#corner[axis] - step / this.#scale)),
      zoom: (factor, ...pixel) => {
        const fixed = this.#placeAt(pixel);
        this.#span =
            clamp(this.#span / factor, Math.min(8, report.photos.length), report.photos.length);
        this.#move(fixed.map((place, axis) => place - (pixel[axis] - GRAPH_MARGIN) / this.#scale));
      },
      click: (...pixel) => report.choose(this.#pairAt(pixel)?.row ?? null),
    });
    addTip(this.#canvas, (...pixel) => {
      const {row, column, matches: shared} = this.#pairAt(pixel) ?? {};
      if (!row) return null;
      return row === column ? [row.name, photoFacts(row)] :
                              [row.name, column.name, count(shared, 'match', 'matches')];
    });
  }

  /** CSS pixels for each photo. */
  get #scale() {
    return (this.#canvas.clientWidth - GRAPH_MARGIN) / this.#span;
  }

  #move(corner) {
    this.#corner = corner.map((place) => clamp(place, 0, this.#report.photos.length - this.#span));
    this.#redraw();
  }

  #placeAt(pixel) {
    return pixel.map((at, axis) => this.#corner[axis] + (at - GRAPH_MARGIN) / this.#scale);
  }

  /** Where a cell holds many pairs, the strongest. On the margin, that photo with itself. */
  #pairAt(pixel) {
    const {photos, pairs} = this.#report;
    const place = this.#placeAt(pixel).map(Math.floor);
    if (pixel[0] < GRAPH_MARGIN) place[0] = place[1];
    if (pixel[1] < GRAPH_MARGIN) place[1] = place[0];
    if (!place.every((index) => photos[index])) return null;
    const [x, y] =
        place.map((index, axis) => Math.floor(index / this.#photosInBin) - this.#firstBin[axis]);
    const pair = Math.min(...pixel) < GRAPH_MARGIN ? -1 : this.#strongest[y * this.#bins + x] - 1;
    if (!(pair >= 0)) return {column: photos[place[0]], row: photos[place[1]], matches: 0};
    const ends = [pairs[3 * pair], pairs[3 * pair + 1]].sort(
        (a, b) => (place[0] < place[1] ? a - b : b - a));
    return {column: photos[ends[0]], row: photos[ends[1]], matches: pairs[3 * pair + 2]};
  }

  /**
   * Cells are two CSS pixels or more, so that a lone pair among thousands of photos still shows.
   */
  #fillCells() {
    const {pairs} = this.#report;
    const photosInBin = (this.#photosInBin = Math.ceil(2 / this.#scale));
    const bins = (this.#bins = Math.ceil(this.#span / photosInBin) + 1);
    const [left, top] =
        (this.#firstBin = this.#corner.map((place) => Math.floor(place / photosInBin)));
    const strongest = (this.#strongest = new Int32Array(bins * bins));
    const enter = (x, y, pair) => {
      if (x < 0 || y < 0 || x >= bins || y >= bins) return;
      const rival = strongest[y * bins + x];
      if (!rival || pairs[3 * rival - 1] < pairs[3 * pair + 2]) strongest[y * bins + x] = pair + 1;
    };
    for (let pair = 0; 3 * pair < pairs.length; ++pair) {
      const a = (pairs[3 * pair] / photosInBin) | 0;
      const b = (pairs[3 * pair + 1] / photosInBin) | 0;
      enter(a - left, b - top, pair);
      enter(b - left, a - top, pair);
    }
    const [few, many] = ['few', 'many'].map((name) => channelsOf(themeColor(name)));
    const image = new ImageData(bins, bins);
    strongest.forEach((entry, cell) => {
      if (!entry) return;
      const shade = this.#shades[entry - 1] / 255;
      for (let i = 0; i < 3; ++i) image.data[4 * cell + i] = few[i] + shade * (many[i] - few[i]);
      image.data[4 * cell + 3] = 255;
    });
    this.#cells.width = this.#cells.height = bins;
    this.#cells.getContext('2d').putImageData(image, 0, 0);
  }

  #draw() {
    this.#fillCells();
    const pen = this.#canvas.getContext('2d');
    const [side, scale] = [this.#canvas.clientWidth, this.#scale];
    const pixelOf = (place, axis) => GRAPH_MARGIN + (place - this.#corner[axis]) * scale;
    pen.resetTransform();
    pen.scale(this.#canvas.width / side, this.#canvas.height / side);
    pen.fillStyle = themeColor('well');
    pen.fillRect(0, 0, side, side);
    pen.imageSmoothingEnabled = false;
    const extent = this.#bins * this.#photosInBin * scale;
    const [x, y] = this.#firstBin.map((bin, axis) => pixelOf(bin * this.#photosInBin, axis));
    pen.drawImage(this.#cells, x, y, extent, extent);
    pen.clearRect(0, 0, side, GRAPH_MARGIN);
    pen.clearRect(0, 0, GRAPH_MARGIN, side);

    const mark = ({index}, length) => {
      pen.fillRect(pixelOf(index, 0), 0, Math.max(scale, 1.5), length);
      pen.fillRect(0, pixelOf(index, 1), length, Math.max(scale, 1.5));
    };
    pen.fillStyle = themeColor('warning');
    for (const photo of this.#report.photos)
      if (!isPlaced(photo)) mark(photo, GRAPH_MARGIN - 3);
    pen.fillStyle = '#ffb70355';
    if (this.#report.chosen) mark(this.#report.chosen, side);
  }
}
