// A trace without bounds, as in RankTrace. Each change is stamped with the video's own time, so
// pauses, stalls and a slow computer do not shift it.

const COUNTDOWN_SECONDS = 3;
const HOLD_MS = 80;
const WHEEL_PIXELS_PER_STEP = 100;
const DRAG_PIXELS_PER_STEP = 12;
const LEAST_GAP_SECONDS = 0.03;
const LEAST_SPAN = 10;

/**
 * `draft` keeps the trace so far in the browser, for someone who leaves in the middle.
 * `undone` is a whole one that was taken back. It may be given again as it was.
 */
function trace([video], send, draft, undone) {
  const earlier = draft.get() ?? { points: [[0, 0]], time: 0 };
  const points = earlier.points;
  const now = () => Math.round(1000 * video.currentTime) / 1000;
  const line = h("path.line");
  const play = h("button.primary", { onclick: toggle }, "Play");
  const keep = undone && h("button", { onclick: () => send(undone) }, "Keep my earlier trace");
  let dragged, holding, counting;

  function toggle() {
    clearTimeout(counting);
    if (video.ended) video.onended();
    else if (video.paused) video.play().catch(() => {}); // A pause may overtake it.
    else video.pause();
  }

  /** Give someone who has just begun a moment to find the controls. */
  function start(seconds = COUNTDOWN_SECONDS) {
    if (!video.paused || !video.isConnected) return;
    play.textContent = seconds ? `Play in ${seconds}` : "Play";
    if (seconds) counting = setTimeout(start, 1000, seconds - 1);
    else if (!document.hidden) toggle();
  }

  function move(steps) {
    if (video.paused) return;
    const [time, level] = points.at(-1);
    const moved = Math.round(100 * (level + steps)) / 100;
    if (now() > time + LEAST_GAP_SECONDS) points.push([now(), moved]);
    else points.at(-1)[1] = moved;
  }

  function draw() {
    const levels = points.map(([, level]) => level);
    const [low, high] = [Math.min, Math.max].map((end) => levels.reduce((a, b) => end(a, b)));
    const x = (time) => (100 * time) / video.duration;
    const y = (level) => 50 - (90 * (level - (low + high) / 2)) / Math.max(high - low, LEAST_SPAN);
    const steps = points.map(([time, level]) => `H${x(time)}V${y(level)}`).join("");
    line.setAttribute("d", `M0 ${y(levels[0])}${steps}H${x(now())}`);
    if (!video.paused) requestAnimationFrame(draw);
  }

  function held(steps, label) {
    const release = () => clearInterval(holding);
    const hold = () => {
      release();
      move(steps);
      holding = setInterval(move, HOLD_MS, steps);
    };
    const onclick = (event) => event.detail || move(steps); // By the keyboard.
    const oncontextmenu = (event) => event.preventDefault();
    return h("button", { onpointerdown: hold, onpointerup: release, onpointerleave: release, onclick, oncontextmenu }, label);
  }

  const onwheel = (event) => {
    event.preventDefault();
    move(event.deltaMode ? -Math.sign(event.deltaY) : -event.deltaY / WHEEL_PIXELS_PER_STEP);
  };
  const chart = h(
    "svg",
    {
      viewBox: "0 0 100 100",
      preserveAspectRatio: "none",
      "aria-label": "Your trace so far",
      onpointerdown: (event) => {
        chart.setPointerCapture(event.pointerId);
        dragged = event.clientY;
      },
      onpointermove: (event) => {
        if (!chart.hasPointerCapture(event.pointerId)) return;
        move((dragged - event.clientY) / DRAG_PIXELS_PER_STEP);
        dragged = event.clientY;
      },
    },
    line,
  );

  video.currentTime = earlier.time;
  video.onplay = video.onpause = () => {
    play.textContent = video.paused ? "Play" : "Pause";
    draw();
  };
  video.ontimeupdate = () => video.ended || draft.set({ points, time: Math.max(now(), points.at(-1)[0]) });
  video.onended = () => {
    clearInterval(holding);
    send([...points.filter(([time]) => time < now()), [now(), points.at(-1)[1]]]);
  };
  draw();

  const [low, high] = DESIGN.questions[0].ends.length ? DESIGN.questions[0].ends : ["Less", "More"];
  const keys = { ArrowUp: () => move(1), ArrowDown: () => move(-1), " ": toggle, Enter: toggle };
  return {
    stage: [h("div.frame", { onwheel }, video)],
    answers: [h("div.tracing", { onwheel }, chart, held(1, `▲ ${high}`), held(-1, `▼ ${low}`)), play, keep],
    press: (key) => key in keys && (keys[key](), true),
    start,
  };
}
