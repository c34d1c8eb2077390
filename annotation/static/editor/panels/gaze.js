/** Where observers looked, as a layer. Its code loads only when a sample offers it. */

import { byId } from "../dom.js";

/** @param {import("../editor.js").Editor} editor */
export function showGaze(editor) {
  /** @type {Promise<import("../../gaze/layer.js").GazeLayer> | undefined} */
  let layer;
  const make = async () => {
    const { GazeLayer } = await import("../../gaze/layer.js");
    const made = new GazeLayer(editor.stage.panes.map((pane) => pane.world));
    made.addEventListener("shown", () => editor.work.aids.add("gaze"));
    return made;
  };
  editor.addEventListener("open", async () => {
    const { gaze } = editor.work.task;
    byId("gaze-section").hidden = !gaze;
    if (gaze) layer ??= make();
    (await layer)?.load(editor.work.task.gaze);
  });
}
