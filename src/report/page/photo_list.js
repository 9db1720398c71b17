// The error of each photo, as a chart and as a table.
'use strict';

function chooseAndShow(report, photo) {
  report.choose(photo);
  find(isPlaced(photo) ? '#scene' : '#left-out')
      .scrollIntoView({behavior: 'smooth', block: 'nearest'});
}

/** One bar for each photo, or for the worst of each few where there are too many. */
function showErrorChart(report) {
  const canvas = find('#photos canvas');
  const {photos} = report;
  const [left, top, bottom] = [56, 10, 8];
  const worst = photos.reduce((most, photo) => Math.max(most, photo.error ?? 0), 0.01);
  const decade = 10 ** Math.floor(Math.log10(worst / 4));
  const tick = decade * [1, 2, 5, 10].find((step) => 4 * step * decade >= worst);
  const ticks = Math.ceil(worst / tick);
  let bars = [];
  const barWidth = () => (canvas.clientWidth - left) / bars.length;
  const barAt = (x) => bars[Math.floor((x - left) / barWidth())];

  const draw = () => {
    const {clientWidth: width, clientHeight: height} = canvas;
    const each = Math.ceil((2 * photos.length) / (width - left));
    bars = Array.from(
        {length: Math.ceil(photos.length / each)},
        (_, bar) => photos.slice(bar * each, (bar + 1) * each)
                        .reduce((a, b) => ((b.error ?? -1) > (a.error ?? -1) ? b : a)));
    const pen = canvas.getContext('2d');
    const yOf = (error) =>
        Math.round(height - bottom - ((height - top - bottom) * error) / (ticks * tick));
    const [line, faint, accent, warning] = ['line', 'faint', 'accent', 'warning'].map(themeColor);
    pen.resetTransform();
    pen.scale(canvas.width / width, canvas.height / height);
    pen.clearRect(0, 0, width, height);
    pen.font = `12px ${getComputedStyle(canvas).fontFamily}`;
    pen.textAlign = 'right';
    for (let i = 0; i <= ticks; ++i) {
      pen.fillStyle = line;
      pen.fillRect(left, yOf(i * tick), width, 1);
      pen.fillStyle = faint;
      pen.fillText(`${Number((i * tick).toPrecision(2))} px`, left - 8, yOf(i * tick) + 4);
    }
    const thickness = barWidth() < 4 ? Math.ceil(barWidth()) : Math.min(0.8 * barWidth(), 40);
    bars.forEach((photo, bar) => {
      const isChosen = Math.floor(report.chosen?.index / each) === bar;
      pen.fillStyle = isChosen ? '#ffb703' : isPlaced(photo) ? accent : warning;
      const length = isPlaced(photo) ? yOf(photo.error) - yOf(0) : 5;
      pen.fillRect(
          Math.round(left + (bar + 0.5) * barWidth() - thickness / 2), yOf(0), thickness, length);
    });
  };
  report.addEventListener('choice', keepDrawn(canvas, draw));
  addTip(canvas, (x) => barAt(x) && [barAt(x).name, photoFacts(barAt(x))]);
  canvas.onclick = ({offsetX}) => barAt(offsetX) && chooseAndShow(report, barAt(offsetX));
}

function showPhotoTable(report) {
  const columns = [
    {title: 'Photo', key: 'index', kind: 'name', text: (photo) => photo.name},
    {
      title: 'Model',
      key: 'model',
      kind: 'number',
      text: ({model}) => (model === undefined ? 'left out' : `sparse/${model}`)
    },
    {title: 'Features', key: 'features'},
    {title: 'Matched photos', key: 'partners'},
    {title: 'Points', key: 'points'},
    {title: 'Error, px', key: 'error', digits: 2},
  ];
  const search = find('#photos input');
  let order = {key: 'error', sign: -1};

  const headOf = ({title, key, kind = 'number'}) => {
    const head = element(`th.${kind}`, element('button', title));
    if (key === order.key) head.ariaSort = order.sign > 0 ? 'ascending' : 'descending';
    head.onclick = () => {
      order = {key, sign: key === order.key ? -order.sign : 1};
      show();
    };
    return head;
  };
  const rowOf = (photo) => {
    const row = element(
        isPlaced(photo) ? 'tr' : 'tr.warning',
        ...columns.map(
            ({key, kind = 'number', text, digits}) => element(
                `td.${kind}`, text?.(photo) ?? (key in photo ? number(photo[key], digits) : ''))));
    row.onclick = () => chooseAndShow(report, photo);
    return row;
  };
  const show = () => {
    const wanted = search.value.toLowerCase();
    const found = report.photos.filter(({name}) => name.toLowerCase().includes(wanted));
    found.sort((a, b) => order.sign * ((a[order.key] ?? -1) - (b[order.key] ?? -1)));
    find('#photo-table').replaceChildren(longTable(columns.map(headOf), found, rowOf, 15));
  };
  search.oninput = show;
  show();
}
