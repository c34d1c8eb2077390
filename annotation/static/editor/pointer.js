/** Mouse, pen, trackpad and touch: which of them draws, and which moves the picture. */

/** @import { Editor } from "./editor.js" */
/** @import { Point } from "./raster.js" */

const [MAIN, MIDDLE, SECONDARY, PEN_ERASER] = [0, 1, 2, 5];
const GESTURE_GAP_MS = 250;

/** @type {(surface: HTMLElement, event: MouseEvent) => Point} */
function within(surface, event) {
  const { left, top } = surface.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** @param {Editor} editor */
export function listenToPointers(editor) {
  const { stage } = editor;
  const { viewport } = stage;
  /**
   * The pointers that are moving the picture. Two of them pinch.
   * @type {Map<number, Point>}
   */
  const grips = new Map();
  /** @type {number | null} */
  let drawing = null;

  /** @type {(surface: HTMLElement, event: PointerEvent) => void} */
  function down(surface, event) {
    if (drawing !== null) return; // such as a palm beside the pen
    surface.setPointerCapture(event.pointerId);
    const at = within(surface, event);
    const { button, altKey, shiftKey } = event;
    const panning = stage.root.classList.contains("panning");
    if (panning || button === MIDDLE || event.pointerType === "touch") {
      grips.set(event.pointerId, at);
    } else if ([MAIN, SECONDARY, PEN_ERASER].includes(button)) {
      drawing = event.pointerId;
      grips.clear();
      editor.press(viewport.toImage(at), { opposite: altKey || button !== MAIN, shift: shiftKey });
    }
  }

  /** @type {(surface: HTMLElement, event: PointerEvent) => void} */
  function move(surface, event) {
    if (grips.has(event.pointerId)) grip(event.pointerId, within(surface, event));
    if (event.pointerType === "touch" || (drawing !== null && drawing !== event.pointerId)) return;
    // Browsers offer the samples between frames only on HTTPS and localhost.
    const samples = (drawing !== null && event.getCoalescedEvents?.()) || [];
    for (const sample of samples.length ? samples : [event])
      editor.point(viewport.toImage(within(surface, sample)), drawing !== null);
  }

  /** @type {(id: number, to: Point) => void} */
  function grip(id, to) {
    const from = grips.get(id) ?? to;
    const other = [...grips].find(([key]) => key !== id)?.[1];
    grips.set(id, to);
    if (!other) return viewport.pan(to.x - from.x, to.y - from.y);
    const apart = (/** @type {Point} */ at) => Math.hypot(at.x - other.x, at.y - other.y) || 1;
    viewport.pan((to.x - from.x) / 2, (to.y - from.y) / 2);
    viewport.zoom(apart(to) / apart(from), { x: (to.x + other.x) / 2, y: (to.y + other.y) / 2 });
  }

  /** @param {PointerEvent} event */
  function up({ pointerId }) {
    grips.delete(pointerId);
    if (drawing !== pointerId) return;
    drawing = null;
    editor.release();
  }

  const scroll = { at: -Infinity, fromWheel: true };
  /** @type {(surface: HTMLElement, event: WheelEvent & {wheelDeltaY?: number}) => void} */
  function wheel(surface, event) {
    event.preventDefault();
    const { deltaMode, deltaX, deltaY, wheelDeltaY, timeStamp } = event;
    // A wheel starts with a whole notch, and two fingers start gently. Later they look alike.
    if (timeStamp - scroll.at > GESTURE_GAP_MS) {
      const notch = Math.abs(deltaY) >= 50 || (wheelDeltaY || 1) % 120 === 0;
      scroll.fromWheel = deltaMode !== WheelEvent.DOM_DELTA_PIXEL || (notch && !deltaX);
    }
    scroll.at = timeStamp;
    const at = within(surface, event);
    if (scroll.fromWheel) viewport.zoom(1.25 ** -Math.sign(deltaY), at);
    else if (event.ctrlKey)
      viewport.zoom(Math.exp(-deltaY / 100), at); // how a pinch arrives
    else viewport.pan(-deltaX, -deltaY);
    editor.point(viewport.toImage(at), false);
  }

  for (const { surface } of stage.panes) {
    surface.addEventListener("pointerdown", (event) => down(surface, event));
    surface.addEventListener("pointermove", (event) => move(surface, event));
    surface.addEventListener("pointerup", up);
    surface.addEventListener("pointercancel", up);
    surface.addEventListener("pointerleave", () => editor.point(null, false));
    surface.addEventListener("wheel", (event) => wheel(surface, event), { passive: false });
    surface.addEventListener("contextmenu", (event) => event.preventDefault());
  }
}
