// The words and figures of the report, and its start.
'use strict';

const total = (items, valueOf) => items.reduce((sum, item) => sum + valueOf(item), 0);
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function showVerdict({photos, models, summary}) {
  const missing = summary.left_out.length;
  const isWhole = missing === 0 && models.length === 1;
  find('#verdict').classList.toggle('warning', !isWhole);
  find('#verdict').textContent = isWhole ?
      `All ${number(photos.length)} photos are in one model` :
      `Partial result: the ${models.length > 1 ? 'largest ' : ''}model has ` +
          `${number(models[0].images)} of ${number(photos.length)} photos`;
  if (missing > 0) {
    const link = element('a', 'See why, and what to do.');
    link.href = '#left-out';
    find('#caveat').append(`${count(missing, 'photo is', 'photos are')} left out. `, link, ' ');
  }
  if (models.length > 1) {
    find('#caveat').append(`There are ${
        models.length} separate models. If they show one scene, add photos that link them.`);
  }

  const sum = (key) => total(models, (model) => model[key]);
  const error = total(models, (model) => model.mean_error_px * model.observations) /
      (sum('observations') || 1);
  const figures = {
    'photos placed': `${number(sum('images'))} of ${number(photos.length)}`,
    points: number(sum('points')),
    'mean error': `${number(error, 2)} px`,
    'photos per point': number(sum('observations') / (sum('points') || 1), 1),
    'in all': duration(summary.seconds),
  };
  for (const [label, value] of Object.entries(figures)) {
    find('#figures').append(element('div', element('dt', label), element('dd', value)));
  }
}

/** Photos that the same step would help stand together. */
function showLeftOut({summary}) {
  const groups = new Map(summary.left_out.map(({advice}) => [advice, []]));
  for (const photo of summary.left_out) groups.get(photo.advice).push(photo);
  const rowOf = ({name, reason}) =>
      element('tr', element('td.name', name), element('td.name', reason));
  for (const [advice, photos] of groups) {
    const title = element('h3', `${count(photos.length, 'photo')}: ${advice}`);
    find('#left-out').append(element('article', title, longTable([], photos, rowOf, 8)));
  }
  find('#left-out').hidden = groups.size === 0;
}

function showTimes({summary}) {
  for (const [stage, seconds] of Object.entries(summary.stage_seconds)) {
    const bar = element('div.bar');
    bar.style.width = `${(100 * seconds) / summary.seconds}%`;
    find('#times table')
        .append(element(
            'tr', element('td', capitalised(stage)), element('td', bar),
            element('td.number', duration(seconds))));
  }
}

/** Where a model lies on Earth, if GPS has told. */
function frameOf({origin}) {
  if (!origin) return 'upright, with no unit';
  const degrees = (angle, signs) => `${number(Math.abs(angle), 6)}° ${signs[angle < 0 ? 1 : 0]}`;
  const place = `${degrees(origin.latitude, 'NS')}, ${degrees(origin.longitude, 'EW')}`;
  const fixes = count(origin.gps_fixes, 'GPS fix', 'GPS fixes');
  return `metres east, north and up from ${place}, at ${number(origin.altitude, 1)} m; ` +
      `the median miss of ${fixes} is ${number(origin.median_gps_miss_m, 1)} m`;
}

function showRun({summary, photos, models, pairCount}) {
  const {photos: known, pairs: knownPairs} = summary.reused;
  const facts = {
    Device: `${summary.device} (${summary.device_reason})`,
    Features: number(total(photos, (photo) => photo.features)),
    'Verified pairs': number(pairCount),
    Reused: known > 0 && `the work on ${count(known, 'photo')} and ${count(knownPairs, 'pair')}`,
    [models.length > 1 ? 'Frame of sparse/0' : 'Frame']: frameOf(models[0]),
  };
  for (const [label, value] of Object.entries(facts)) {
    if (value) find('#run table').append(element('tr', element('td', label), element('td', value)));
  }
}

function showCameras({models}) {
  const heads = [
    element('th', 'Lens'),
    ...['Pixels', 'Focal length', 'Photos'].map((title) => element('th.number', title))
  ];
  const cameras = models.flatMap((model, index) => model.lenses.map((lens) => ({...lens, index})));
  const rowOf = ({kind, width, height, focal, photos, index}) => element(
      'tr', element('td', models.length > 1 ? `${kind} in sparse/${index}` : kind),
      ...[`${width} × ${height}`, `${number(focal, 1)} px`, number(photos)].map(
          (text) => element('td.number', text)));
  find('#cameras').append(longTable(heads, cameras, rowOf, 4));
}

addEventListener('DOMContentLoaded', () => {
  find('#verdict').textContent = 'This report is damaged or cut off';  // Unless it can be read.
  const report = new Report();
  for (const show
           of [showVerdict, showLeftOut, showTimes, showRun, showCameras, showErrorChart,
               showPhotoTable]) {
    show(report);
  }
  new MatchGraph(report);
  new SceneView(report);
});
