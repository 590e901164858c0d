// A patient's risk over time, from the start of follow-up to the last horizon.

const COURSE = { width: 320, height: 170, left: 42, right: 14, top: 18, bottom: 24 };
const TOPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1];

function drawn(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children.flat());
  return element;
}

// `times` are shares of the last horizon, and `horizons` are places among them, earliest first.
function courseChart({ times, horizons }, risks, shown, names) {
  const { width, height, left, right, top, bottom } = COURSE;
  const most = TOPS.find((each) => each >= risks[risks.length - 1]);
  const x = (time) => left + time * (width - left - right), y = (risk) => height - bottom - (risk / most) * (height - top - bottom);
  const text = (kind, at, up, words) => drawn("text", { class: kind, x: at, y: up }, words);
  const grid = [0, most / 2, most].flatMap((risk) => [
    drawn("line", { x1: x(0), x2: x(1), y1: y(risk), y2: y(risk) }),
    text("end", left - 5, y(risk) + 4, say("percent", { number: figure(100 * risk) })),
  ]);
  // From the last horizon back, a label is left out where it would run into the next one.
  let room = Infinity;
  const marks = horizons.map((at, number) => [at, names[number], number]).reverse().flatMap(([at, name, number]) => {
    const across = x(times[at]), dot = drawn("circle", { cx: across, cy: y(risks[at]), r: 3.5 });
    const kind = times[at] > 0.9 ? "end" : "middle", reach = 3.2 * name.length;
    if (across + reach > room) return [dot];
    room = across - (kind === "end" ? 2 : 1) * reach;
    return [dot, text(kind, across, height - 7, name), text(`${times[at] < 0.12 ? "middle" : "end"} value`, across, y(risks[at]) - 7, shown(risks[at], number))];
  });
  const points = [[0, 0], ...times.map((time, at) => [time, risks[at]])].map(([time, risk]) => `${x(time)},${y(risk)}`);
  const label = horizons.map((at, number) => `${names[number]}, ${shown(risks[at], number)}`).join("; ");
  return [
    make("h3", {}, say("page.course")),
    drawn("svg", { class: "course", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label, "data-risks": risks },
      grid, drawn("polyline", { points: points.join(" ") }), marks),
  ];
}
