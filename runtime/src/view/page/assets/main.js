// Where the page opens: on what went wrong, or else on the whole layout.

function openOn(places) {
  const [xs, ys] = [places.map(({ x }) => x), places.map(({ y }) => y)];
  const box = { left: Math.min(...xs), right: Math.max(...xs), bottom: Math.min(...ys), top: Math.max(...ys) };
  const around = { left: box.left - 2, right: box.right + 2, bottom: box.bottom - 2, top: box.top + 2 };
  frame(scaleFor(everything) >= LABELLED ? everything : around);
  update({ layer: "activity", tab: "messages", selected: peAt(places[0].x, places[0].y) });
}

if (data.knot) {
  openOn(data.knot.waits.flatMap((wait) => [wait, { x: wait.onX, y: wait.onY }]));
} else if (data.faults.length) {
  openOn(data.faults.slice(0, 1));
} else {
  frame(everything);
  // From afar there are no routes to see, so the page shows the run half way.
  if (hasHistory && view.scale < OUTLINED) update({ layer: "activity", tab: "profile", time: Math.floor(data.cycles / 2) });
  else if (hasHistory) seek(film?.start ?? 0);
}
