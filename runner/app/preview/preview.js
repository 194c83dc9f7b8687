// The page of `pipeline preview`. It follows viewer.html's script.
const preview = JSON.parse(byId("preview").textContent);
// A row of the list is one frame, with a sample for each value of the sweep.
const files = [...new Set(preview.samples.map((sample) => sample.name))].map(
    (name) => ({name, samples: preview.samples.filter((sample) => sample.name === name)}));
const labels = [...new Set(preview.samples.map((sample) => sample.label))];
let chosenLabel = labels[0];

const pictureData = (id) => id && JSON.parse(byId(id).textContent);
const sideOf = (sample, side) => loadSide(pictureData(sample[side]), pictureData(sample[`${side}_gain`]));

function deviationText(sample, value) {
  if (value === null) return "not measured";
  return sample.has_levels ? `${(255 * value).toFixed(1)}/255` : `${+value.toPrecision(3)}`;
}

function describe(sample) {
  Object.assign(byId("reason"), {
    textContent: sample.error || sample.warnings.join("; "),
    className: sample.error ? "failed" : "changed",
  });
  byId("suite").textContent = [...new Set([sample.before_format, sample.after_format])].join(" \u2192 ");
  byId("note").textContent = sample.whole ? "" :
      `To keep the page small, it holds only the middle of this picture, from (${sample.x}, ${sample.y}).`;
  byId("right-label").textContent = sample.label;
  byId("ramp-start").textContent =
      `Before minus after, ${+sample.removed_gain.toPrecision(2)} times as strong. Grey is unchanged. ` +
      "Edges that show here are detail that was lost.";
  showFigures(sample.error ? [] : [
    ["Noise before", deviationText(sample, sample.noise_before)],
    ["Noise after", deviationText(sample, sample.noise_after)],
    ...sample.removed ? [["Removed (RMS)", deviationText(sample, sample.removed_deviation)]] : [],
  ]);
}

// A dark picture, such as 12 bits in a 16-bit file, starts brighter.
function startExposure(side) {
  let peak = 0;
  side.color.data.forEach((level, i) => {
    if (i % 4 < 3) peak = Math.max(peak, level * gainAt(side, i >> 2));
  });
  byId("exposure").value = side.gain && peak > 0 && peak < 128 ? Math.floor(2.2 * Math.log2(255 / peak)) : 0;
}

async function select(file) {
  const isNewFile = view.file !== file;
  markSelected(file);
  const label = chosenLabel;
  for (const button of byId("values").children) button.setAttribute("aria-pressed", button.textContent === label);
  const sample = file.samples.find((each) => each.label === label) ?? file.samples[0];
  describe(sample);
  byId("viewer").hidden = sample.error !== "";
  if (sample.error) return;

  const usable = file.samples.filter((each) => !each.error);
  const [difference, before, ...afters] = await Promise.all(
      [load(pictureData(sample.removed)), sideOf(sample, "before"), ...usable.map((each) => sideOf(each, "after"))]);
  if (view.file !== file || chosenLabel !== label) return;
  view.pictures = {
    sides: [before, afters[usable.indexOf(sample)]],
    panes: [{label: "before", side: before}, ...usable.map((each, i) => ({label: each.label, side: afters[i]}))],
    matchesSizes: true,
    difference,
    origin: sample,
  };
  byId("show-heat").disabled = !difference;
  if (isNewFile) startExposure(before);
  expose();
  if (isNewFile) fit();
}

byId("totals").textContent = preview.title;
byId("left-label").textContent = "before";
byId("show-heat").textContent = "Removed";
byId("show-panes").hidden = false;
for (const id of ["filter", "worst", "ramp"]) byId(id).hidden = true;
if (labels.length > 1) {
  view.mode = "panes";
  byId("values").hidden = false;
  for (const label of labels) {
    const button = byId("values").appendChild(element("button", label));
    button.onclick = () => {
      chosenLabel = label;
      select(view.file);
    };
  }
}
for (const file of files) {
  const hasFailed = file.samples.some((sample) => sample.error);
  addRow(file, [element("span", hasFailed ? "failed" : "", "failed"), element("span", file.name)]);
}
if (files.length > 0) select(files.find((file) => !file.samples[0].error) ?? files[0]);
