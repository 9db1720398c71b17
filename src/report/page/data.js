// Reads the blocks that report.cpp appends to the page.
'use strict';

const POINT_BYTES = 16;  // x, y and z as floats; red, green, blue, and the error in 1/64 pixel.

function bytesOf(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; ++i) bytes[i] = text.charCodeAt(i);
  return bytes;
}

class Report extends EventTarget {
  /** The photo that all views mark, or null. A "choice" event tells of a change. */
  chosen = null;

  constructor() {
    super();
    this.summary = JSON.parse(find('#summary').textContent);
    const {photos, models, pairCount} = JSON.parse(find('#index').textContent);
    this.photos = photos.map((photo, index) => ({...photo, index}));
    this.models = models.map((model, index) => ({...this.summary.models[index], ...model}));
    this.pairCount = pairCount;
    /** For each pair: its two photos, and the number of their matches. */
    this.pairs = new Uint32Array(bytesOf('pairs').buffer);
  }

  choose(photo) {
    this.chosen = photo;
    this.dispatchEvent(new Event('choice'));
  }

  partnersOf({index}) {
    const partners = [];
    for (let i = 0; i < this.pairs.length; i += 3) {
      if (this.pairs[i] === index) partners.push(this.photos[this.pairs[i + 1]]);
      if (this.pairs[i + 1] === index) partners.push(this.photos[this.pairs[i]]);
    }
    return partners;
  }
}

const isPlaced = (photo) => photo.model !== undefined;

const photoFacts = (photo) => isPlaced(photo) ?
    `${number(photo.error, 2)} px, ${count(photo.points, 'point')}, ` +
        `matches with ${count(photo.partners, 'photo')}` :
    'left out';
