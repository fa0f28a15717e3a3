// Touching a chart: a tap says what was read then, and can pick a time. A sideways drag picks a stretch.
// Times are shown in the Pi's zone, whatever the browser's.

const LEAST_DRAG_PX = 12;
const FINGER_PX = 12; // a tap this near a switch means that switch
const DAY = { weekday: "short", day: "numeric", month: "short", timeZone: "UTC" };
const ready = new WeakSet();

class Chart {
  constructor(plot) {
    Object.assign(this, JSON.parse(plot.dataset.values));
    this.plot = plot;
    this.lengthS = this.untilS - this.sinceS;
    this.readings = this.afterS.map((afterS, index) => ({
      timeS: this.sinceS + afterS,
      volts: this.volts[index],
      amps: this.amps[index],
    }));
  }

  timeAt(x) {
    const box = this.plot.getBoundingClientRect();
    return this.sinceS + Math.min(Math.max((x - box.left) / box.width, 0), 1) * this.lengthS;
  }

  percent(timeS) {
    return Math.min(Math.max((timeS - this.sinceS) / this.lengthS, 0), 1) * 100;
  }

  offsetS(timeS) {
    return (this.offsets.findLast(([fromS]) => fromS <= timeS) ?? this.offsets[0])[1];
  }

  // As a datetime-local field holds it, with seconds.
  wallTime(timeS) {
    return new Date((timeS + this.offsetS(timeS)) * 1000).toISOString().slice(0, 19);
  }

  // The nearest of `items`, if a finger at that time could mean it.
  under(timeS, items) {
    const awayS = (item) => Math.abs(item.timeS - timeS);
    const reachS = (FINGER_PX / this.plot.clientWidth) * this.lengthS;
    return items.filter((item) => awayS(item) <= reachS).sort((one, other) => awayS(one) - awayS(other))[0];
  }

  // Returns the time that the tap is taken to mean.
  readOut(timeS) {
    const found = this.under(timeS, this.flips) ?? this.under(timeS, this.readings);
    const shownS = found?.timeS ?? timeS;
    const wall = this.wallTime(shownS);
    const day = new Date(`${wall}Z`).toLocaleDateString("en-GB", DAY).replace(",", "");
    const when = `${day}, ${wall.slice(11, found?.to || !this.meanOf ? 19 : 16)}`;
    const read = found ? `${found.volts.toFixed(2)} V, ${found.amps > 0 ? "+" : ""}${found.amps.toFixed(2)} A` : "no reading";
    const note = found?.to ? ` (to ${found.to})` : found && this.meanOf ? ` (mean of ${this.meanOf})` : "";
    this.plot.parentElement.querySelector(".readout").textContent = `${when}: ${read}${note}`;
    const cursor = this.plot.querySelector(".cursor");
    cursor.style.left = `${this.percent(shownS)}%`;
    cursor.hidden = false;
    return shownS;
  }
}

// A time picked on the chart is also kept with its offset, for the night when the clocks go back.
class TimeField {
  constructor(chart, name, changed) {
    this.chart = chart;
    [this.shown, this.picked] = [name, `${name}_picked`].map((each) => document.getElementsByName(each)[0]);
    this.shown.addEventListener("input", () => {
      this.picked.value = "";
      changed();
    });
    addEventListener("pageshow", () => setTimeout(changed)); // once the browser has put back what was typed
  }

  get timeS() {
    const wallS = Date.parse(`${this.shown.value}Z`) / 1000;
    return Date.parse(this.picked.value) / 1000 || wallS - this.chart.offsetS(wallS - this.chart.offsets[0][1]);
  }

  set timeS(timeS) {
    this.shown.value = this.chart.wallTime(timeS).slice(0, 16);
    this.picked.value = new Date(timeS * 1000).toISOString();
  }

  // The time of day, with the date if that was changed too.
  get words() {
    const [day, clock] = this.shown.value.split("T");
    const date = new Date(day).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
    return this.shown.defaultValue.startsWith(day) ? clock : `${clock} on ${date}`;
  }

  get isChanged() {
    return Boolean(this.picked.value) || !["", this.shown.defaultValue].includes(this.shown.value);
  }

  reset() {
    this.shown.value = this.shown.defaultValue;
    this.picked.value = "";
  }
}

// Each Yes takes the tapped time, and says so. A tap on the time in question takes that back.
function pickMoment(chart, name) {
  const asked = { timeS: Number(chart.plot.dataset.asked) };
  const places = document.querySelectorAll("[data-at-time]");
  const show = () => places.forEach((place) => (place.textContent = field.isChanged ? `, at ${field.words}` : ""));
  const field = new TimeField(chart, name, show);
  chart.plot.addEventListener("click", (event) => {
    const timeS = chart.timeAt(event.clientX);
    if (chart.under(timeS, [asked])) {
      chart.readOut(asked.timeS);
      field.reset();
    } else {
      field.timeS = chart.readOut(timeS);
    }
    show();
    places[0].closest(".choices").scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
}

// The fields change only when a sideways drag ends, so a thumb that scrolls or pinches leaves them alone.
function pickStretch(chart, names) {
  const { plot } = chart;
  const selection = plot.querySelector(".selection");
  const showFields = () => shade(start.timeS, end.timeS);
  const [start, end] = names.map((name) => new TimeField(chart, name, showFields));
  let pressed = null;

  function shade(startS, endS) {
    selection.hidden = !(startS < endS);
    selection.style.left = `${chart.percent(startS)}%`;
    selection.style.right = `${100 - chart.percent(endS)}%`;
  }

  function dragged(event) {
    if (!pressed) return null;
    const [across, down] = [event.clientX - pressed.clientX, event.clientY - pressed.clientY].map(Math.abs);
    if (across < LEAST_DRAG_PX || (across < down && event.pointerType !== "mouse")) return null;
    return [pressed, event].map(({ clientX }) => chart.timeAt(clientX)).sort((one, other) => one - other);
  }

  plot.addEventListener("pointerdown", (event) => {
    pressed = event.isPrimary && event.button === 0 ? event : null;
    plot.setPointerCapture(event.pointerId);
  });
  plot.addEventListener("pointermove", (event) => shade(...(dragged(event) ?? [start.timeS, end.timeS])));
  plot.addEventListener("pointerup", (event) => {
    const ends = dragged(event);
    if (ends) [start.timeS, end.timeS] = ends;
  });
  plot.addEventListener("lostpointercapture", () => {
    pressed = null;
    showFields();
  });
}

function setUpCharts() {
  for (const plot of document.querySelectorAll("[data-values]")) {
    if (ready.has(plot)) continue;
    ready.add(plot);
    const chart = new Chart(plot);
    const names = plot.dataset.picks?.split(" ") ?? [];
    if (names.length === 1) pickMoment(chart, names[0]);
    else plot.addEventListener("click", (event) => chart.readOut(chart.timeAt(event.clientX)));
    if (names.length === 2) pickStretch(chart, names);
  }
}

setUpCharts();
addEventListener("refreshed", setUpCharts);
