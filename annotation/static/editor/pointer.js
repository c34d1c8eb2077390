/** Mouse, pen, trackpad and touch: which of them draws, and which moves the picture. */

import { Steering, within } from "../datasets/steering.js";

const [MAIN, MIDDLE, SECONDARY, PEN_ERASER] = [0, 1, 2, 5];

/** @param {import("./editor.js").Editor} editor */
export function listenToPointers(editor) {
  const { root, panes, viewport } = editor.stage;
  const surfaces = panes.map((pane) => pane.surface);
  /** The pointer that draws. Any other meanwhile is a palm beside the pen. @type {number | null} */
  let drawing = null;

  /** @param {PointerEvent} event */
  const steers = ({ button, pointerType }) =>
    root.classList.contains("panning") || button === MIDDLE || pointerType === "touch";
  const steering = new Steering(viewport, surfaces, (event) => drawing === null && steers(event));

  /** @type {(surface: HTMLElement, event: MouseEvent) => import("./raster.js").Point} */
  const onImage = (surface, event) => viewport.toImage(within(surface, event));

  /** @type {(surface: HTMLElement, event: PointerEvent) => void} */
  function down(surface, event) {
    const { button, altKey, shiftKey, pointerId } = event;
    if (drawing !== null || steers(event) || ![MAIN, SECONDARY, PEN_ERASER].includes(button))
      return;
    surface.setPointerCapture(pointerId);
    drawing = pointerId;
    steering.grips.clear();
    editor.press(onImage(surface, event), { opposite: altKey || button !== MAIN, shift: shiftKey });
  }

  /** @type {(surface: HTMLElement, event: PointerEvent) => void} */
  function move(surface, event) {
    if (event.pointerType === "touch" || (drawing !== null && drawing !== event.pointerId)) return;
    // Browsers offer the samples between frames only on HTTPS and localhost.
    const samples = (drawing !== null && event.getCoalescedEvents?.()) || [];
    for (const sample of samples.length ? samples : [event])
      editor.point(onImage(surface, sample), drawing !== null);
  }

  /** @param {PointerEvent} event */
  function up({ pointerId }) {
    if (drawing !== pointerId) return;
    drawing = null;
    editor.release();
  }

  for (const surface of surfaces) {
    surface.addEventListener("pointerdown", (event) => down(surface, event));
    surface.addEventListener("pointermove", (event) => move(surface, event));
    surface.addEventListener("pointerup", up);
    surface.addEventListener("pointercancel", up);
    surface.addEventListener("pointerleave", () => editor.point(null, false));
    surface.addEventListener("wheel", (event) => editor.point(onImage(surface, event), false));
    surface.addEventListener("contextmenu", (event) => event.preventDefault());
  }
}
