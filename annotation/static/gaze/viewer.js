/** Gaze over whichever views the sample's viewer shows. */

import { find } from "../msod/page.js";
import { GazeLayer } from "./layer.js";

const viewer = find("#viewer", HTMLElement);
new GazeLayer([...viewer.querySelectorAll(".world")]).load(viewer.dataset.gaze ?? "");
