// The orbitable view of one model's points and cameras.
'use strict';

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross =
    (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const gap = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
/** The sum of vectors, each times its weight. */
const blend = (vectors, weights) => [0, 1, 2].map(
    (axis) => vectors.reduce((sum, vector, i) => sum + vector[axis] * (weights?.[i] ?? 1), 0));
const quantile = (values, share) =>
    Float64Array.from(values).sort()[Math.floor(share * (values.length - 1))];

const VIEW_ZOOM = 2.4;   // The focal length, over half the view's height.
const CAMERA_ENDS = 16;  // Of one camera's lines.
const CAMERA_INK = [0.38, 0.76, 0.88, 0.9];
const CHOSEN_INK = [1, 0.82, 0.4, 1];
const PARTNER_INK = [1, 0.82, 0.4, 0.35];

/** The ends of the lines of a pyramid that has a camera's angle of view. */
function cameraLines({centre, axes}, {width, height, focal}) {
  const side = Math.max(width, height);
  const depth = clamp(focal / side, 0.4, 1.6);
  const at = (x, y) => blend(axes, [x * width / side / 2, y * height / side / 2, depth]);
  const corners = [at(-1, -1), at(1, -1), at(1, 1), at(-1, 1)];
  const ends = corners.flatMap((corner, i) => [[0, 0, 0], corner, corner, corners[(i + 1) % 4]]);
  return ends.flatMap((offset) => [...centre, ...offset]);
}

class SceneView {
  #canvas = find('#scene canvas');
  #painter = ScenePainter.on(this.#canvas);
  #report;
  #redraw;
  #model;
  #photos;
  #points;
  #home;
  #orbit;

  // Any first few points or cameras are an even sample. A frame draws the share of them that the
  // machine manages in time, and while the view rests the next frames add the others.
  #drawn = 0;
  #share = 1;
  #timedFrame = NaN;  // When the last frame began, if it drew that share.
  #picture = '';

  constructor(report) {
    this.#report = report;
    if (!this.#painter) {
      find('#scene').hidden = true;
      find('#scene-note').textContent =
          'The 3D view needs WebGL, which this browser lacks or has turned off.';
      return;
    }
    this.#redraw = keepDrawn(this.#canvas, (time) => this.#draw(time));
    this.#addTools();
    this.#addMouse();
    report.addEventListener('choice', () => this.#showChoice());
    this.#canvas.addEventListener('webglcontextlost', (event) => event.preventDefault());
    this.#canvas.addEventListener('webglcontextrestored', () => {
      this.#painter = ScenePainter.on(this.#canvas);
      this.#load(this.#model);
    });
    this.#load(0);
  }

  #addTools() {
    const {models} = this.#report;
    find('#model').append(
        ...models.map((model, i) => new Option(`sparse/${i}: ${count(model.images, 'photo')}`)));
    find('#model').hidden = models.length === 1;
    find('#model').onchange = (event) => this.#load(event.target.selectedIndex);
    find('#scene .tools').oninput = this.#redraw;
    find('#reset').onclick = () => this.#move(this.#home);
  }

  #addMouse() {
    const cameraAt = (x, y) =>
        this.#photos[this.#nearest(x, y, this.#photos.length, (i) => this.#photos[i].centre)];
    addGestures(this.#canvas, {
      drag: (dx, dy, isPan) => {
        const {yaw, pitch, distance, target} = this.#orbit;
        if (!isPan)
          return this.#move({yaw: yaw - dx / 200, pitch: clamp(pitch + dy / 200, -1.57, 1.57)});
        const step = (2 * distance) / (VIEW_ZOOM * this.#canvas.clientHeight);
        const [right, up] = this.#pose().axes;
        this.#move({target: blend([target, right, up], [1, -dx * step, dy * step])});
      },
      zoom: (factor) => {
        const {radius} = this.#home;
        this.#move({distance: clamp(this.#orbit.distance / factor, radius / 1000, radius * 100)});
      },
      click: (x, y) => this.#report.choose(cameraAt(x, y) ?? null),
    });
    addTip(this.#canvas, (x, y) => {
      const photo = cameraAt(x, y);
      return photo && [photo.name, photoFacts(photo)];
    });
    this.#canvas.ondblclick = (event) => {
      const point =
          this.#nearest(event.offsetX, event.offsetY, this.#pointCount, (i) => this.#point(i));
      if (point >= 0)
        this.#move({target: this.#point(point), distance: this.#orbit.distance / 1.5});
    };
  }

  get #pointCount() {
    return this.#points.byteLength / POINT_BYTES;
  }

  #point(i) {
    return [this.#points[4 * i], this.#points[4 * i + 1], this.#points[4 * i + 2]];
  }

  #linesOf(photo) {
    return cameraLines(photo, this.#report.models[photo.model].lenses[photo.camera]);
  }

  #load(model) {
    this.#model = find('#model').selectedIndex = model;
    this.#photos = this.#report.photos.filter((photo) => photo.model === model);
    this.#points = new Float32Array(bytesOf(`points-${model}`).buffer);
    this.#painter.upload('points', this.#points);
    const turn = ({index}) => (index * 0.618034) % 1;
    this.#photos.sort((a, b) => turn(a) - turn(b));
    this.#painter.upload(
        'cameras', new Float32Array(this.#photos.flatMap((photo) => this.#linesOf(photo))));
    this.#share = Math.min(1, 100_000 / this.#pointCount);
    const {points} = this.#report.models[model];
    find('#scene-note').textContent = points === this.#pointCount ?
        '' :
        `The view shows an even sample of ${number(this.#pointCount)} of the ${
            number(points)} points.`;
    this.#home = this.#findHome();
    this.#move(this.#home);
    this.#markChoice();
  }

  /** A view from above and behind the cameras, which stray points do not sway. */
  #findHome() {
    const centres = this.#photos.map((photo) => photo.centre);
    const points = Array.from({length: Math.min(this.#pointCount, 4000)}, (_, i) => this.#point(i));
    const middle = (places) => [0, 1, 2].map((axis) => {
      const values = places.map((place) => place[axis]);
      return (quantile(values, 0.1) + quantile(values, 0.9)) / 2;
    });
    const groups = points.length ? [points, centres] : [centres];
    const target = blend(groups.map(middle), points.length ? [0.6, 0.4] : [1]);
    const reach = (places, share) => quantile(places.map((place) => gap(place, target)), share);
    const radius = Math.max(reach(groups[0], 0.85), 1.15 * reach(centres, 0.95)) || 1;

    const ahead = blend(this.#photos.map((photo) => photo.axes[2]));
    const yaw = Math.atan2(-ahead[1], -ahead[0]) + 0.35;
    const cameraReach = radius * clamp(0.35 / Math.sqrt(centres.length), 0.008, 0.08);
    const distance =
        2.2 * radius * Math.max(1, this.#canvas.clientHeight / this.#canvas.clientWidth || 1);
    return {target, radius, cameraReach, distance, yaw, pitch: 0.45};
  }

  #move(change) {
    this.#orbit = {...this.#orbit, ...change};
    this.#redraw();
  }

  /** Where the view is from, and its directions: right, up and ahead. A model's z is up. */
  #pose() {
    const {yaw, pitch, target, distance} = this.#orbit;
    const {sin, cos} = Math;
    const ahead = [-cos(yaw) * cos(pitch), -sin(yaw) * cos(pitch), -sin(pitch)];
    const right = [-sin(yaw), cos(yaw), 0];
    return {eye: blend([target, ahead], [1, -distance]), axes: [right, cross(right, ahead), ahead]};
  }

  /** The index of the place that is seen nearest to a pixel, or -1 if none is near it. */
  #nearest(x, y, placeCount, placeOf) {
    const {eye, axes} = this.#pose();
    const {clientWidth: width, clientHeight: height} = this.#canvas;
    const shift = axes.map((axis) => dot(axis, eye));
    let [best, least] = [-1, 16 ** 2];
    for (let i = 0; i < placeCount; ++i) {
      const place = placeOf(i);
      const scale = (VIEW_ZOOM * height) / 2 / (dot(axes[2], place) - shift[2]);
      const miss = (width / 2 + scale * (dot(axes[0], place) - shift[0]) - x) ** 2 +
          (height / 2 - scale * (dot(axes[1], place) - shift[1]) - y) ** 2;
      if (scale > 0 && miss < least) [best, least] = [i, miss];
    }
    return best;
  }

  #showChoice() {
    const model = this.#report.chosen?.model ?? this.#model;
    if (model === this.#model)
      this.#markChoice();
    else
      this.#load(model);
  }

  /** Marks the chosen photo's camera, and joins it to those that it shares matches with. */
  #markChoice() {
    const photo = this.#report.chosen;
    const isHere = photo?.model === this.#model;
    const partners =
        isHere ? this.#report.partnersOf(photo).filter(({model}) => model === this.#model) : [];
    const links = partners.flatMap(({centre}) => [...photo.centre, 0, 0, 0, ...centre, 0, 0, 0]);
    this.#painter.upload('chosen', new Float32Array(isHere ? this.#linesOf(photo) : []));
    this.#painter.upload('links', new Float32Array(links));
    find('#chosen').hidden = !isHere;
    if (isHere)
      find('#chosen').replaceChildren(element('span.name', photo.name), `: ${photoFacts(photo)}`);
    this.#picture = '';
    this.#redraw();
  }

  #uniforms() {
    const {width, height, clientHeight} = this.#canvas;
    const {eye, axes} = this.#pose();
    const pixel = 2 ** find('#point-size').valueAsNumber * (height / clientHeight);
    const size = pixel * clamp(24 / this.#pointCount ** 0.25, 1, 3);
    const worstError = Math.min(4, 3 * this.#report.models[this.#model].mean_error_px) || 1;
    const showsErrors = find('#paint').value === 'error';
    find('#error-scale').hidden = !showsErrors;
    find('#error-scale :last-child').textContent = `${number(worstError, 2)} px or more`;
    return {
      eye,
      axes: axes.flat(),
      zoom: [(VIEW_ZOOM * height) / width, VIEW_ZOOM],
      near: [this.#orbit.distance / 200],
      size: [size * this.#home.distance],
      sizes: [1, 2 * size],
      reach: [this.#home.cameraReach * find('#camera-size').valueAsNumber],
      errorScale: [showsErrors ? 255 / 64 / worstError : 0],
    };
  }

  #draw(time) {
    const interval = time - this.#timedFrame;
    if (interval > 45) this.#share = Math.max(0.002, this.#share * Math.max(0.5, 30 / interval));
    if (interval < 36) this.#share = Math.min(1, this.#share * (interval < 20 ? 1.3 : 1.03));

    const uniforms = this.#uniforms();
    const picture = JSON.stringify([uniforms, this.#canvas.width, this.#canvas.height]);
    const isNew = picture !== this.#picture;
    if (isNew) {
      this.#picture = picture;
      this.#drawn = 0;
      this.#painter.begin(uniforms);
      this.#painter.drawLines('chosen', CHOSEN_INK);
      this.#painter.drawLines('links', PARTNER_INK);
    }
    const from = this.#drawn;
    this.#drawn = Math.min(1, from + (isNew ? this.#share : Math.max(this.#share, 0.04)));
    // The first and the number of this frame's items. The first frame has `least` or more.
    const part = (all, least) => {
      const [first, end] =
          [from, this.#drawn].map((share) => share && clamp(Math.round(share * all), least, all));
      return [first, end - first];
    };
    this.#painter.drawLines(
        'cameras', CAMERA_INK, ...part(this.#photos.length, 200).map((each) => each * CAMERA_ENDS));
    this.#painter.drawPoints('points', ...part(this.#pointCount, 2000));
    this.#timedFrame = isNew || this.#drawn === from + this.#share ? time : NaN;
    this.#canvas.ariaBusy = this.#drawn < 1;
    if (this.#drawn < 1 || isNew) this.#redraw();
  }
}
