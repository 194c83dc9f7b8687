// The page of `pipeline check` and `pipeline compare`. It follows viewer.html's script.
const order = ["failed", "changed", "added", "removed", "passed"];
const files = JSON.parse(byId("report").textContent).files.map((file, index) => ({...file, index}));
files.sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status));

function errorText({ max_error: error, range }) {
  if (error === null) return "not finite";
  const levels = error * 255;
  return !range && levels >= 1 && levels <= 255 ? `${+levels.toFixed(2)}/255` : `${+error.toPrecision(3)}`;
}

function psnrText(file) {
  if (file.ssim === null) return "";
  return file.psnr !== null ? `${file.psnr.toFixed(2)} dB` : file.max_error === 0 ? "equal" : "none";
}

// So that the worst pixel is not lost in the white.
function startExposure(file, {sides, origin, difference}) {
  const gains = !difference ? [] :
      sides.map((side) => gainAt(side, (file.worst_y - origin.y) * side.color.width + file.worst_x - origin.x));
  const stops = -Math.ceil(2.2 * Math.log2(Math.max(1, ...gains)));
  Object.assign(byId("exposure"), {min: Math.min(-16, stops), value: stops});
}

function figuresOf(file) {
  return file.ssim === null ? [] : [
    ["Largest error", errorText(file)],
    ["Pixels past the limit", `${+(100 * file.fraction).toPrecision(3)}%`],
    ["PSNR", psnrText(file)],
    ["SSIM", file.ssim.toFixed(5)],
  ];
}

async function select(file) {
  markSelected(file);
  byId("suite").textContent = file.suite;
  Object.assign(byId("reason"), {textContent: file.reason ?? file.status, className: file.status});
  byId("left-label").textContent = file.expected;
  byId("right-label").textContent = file.actual;
  byId("ramp-end").textContent = errorText(file);
  showFigures(figuresOf(file));

  const views = JSON.parse(byId(`views-${file.index}`)?.textContent ?? "null");
  byId("viewer").hidden = !views;
  byId("note").textContent = !views ? "The page holds no picture of this file." :
      views.whole ? "" : `To keep the page small, it holds only a part of this picture, from (${views.x}, ${views.y}).`;
  if (!views) return;
  const [difference, ...sides] = await Promise.all(
      [load(views.difference), loadSide(views.expected, views.expected_gain), loadSide(views.actual, views.actual_gain)]);
  if (view.file !== file) return;
  view.pictures = {sides, difference, origin: {x: views.x, y: views.y}};
  byId("show-heat").disabled = byId("worst").disabled = !difference;
  startExposure(file, view.pictures);
  expose();
  fit();
}

const severalSuites = files.some((file) => file.suite !== files[0].suite);
for (const file of files) {
  addRow(file, [element("span", file.status, file.status), element("span", file.name),
                element("span", psnrText(file), "dim"), ...severalSuites ? [element("small", file.suite, "dim")] : []]);
}
for (const status of order) {
  const count = files.filter((file) => file.status === status).length;
  if (count > 0) byId("totals").append(element("span", `${count} ${status}`, status));
}

byId("filter").oninput = ({target}) => {
  const wanted = target.value.toLowerCase();
  for (const file of files) {
    file.button.hidden = !`${file.status} ${file.suite} ${file.name}`.toLowerCase().includes(wanted);
  }
};
byId("worst").onclick = () => {
  const [x, y] = [view.file.worst_x - view.pictures.origin.x, view.file.worst_y - view.pictures.origin.y];
  centre(32, x + 0.5, y + 0.5);
  probe(x, y);
};
if (files.length > 0) select(files[0]);
