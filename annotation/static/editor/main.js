/** Puts the editor together. */

import { bindCommands } from "./commands.js";
import { byId } from "./dom.js";
import { Editor } from "./editor.js";
import { Flow } from "./flow.js";
import { showBars } from "./panels/bars.js";
import { showDetails } from "./panels/details.js";
import { showGaze } from "./panels/gaze.js";
import { showObjects } from "./panels/objects.js";
import { showSaving } from "./panels/saving.js";
import { showTones } from "./panels/tones.js";
import { listenToPointers } from "./pointer.js";
import { Queue } from "./queue.js";
import { Work } from "./work.js";

/** @type {{task: import("./server.js").Task, queue: string, exit: string}} */
const start = JSON.parse(byId("start").textContent ?? "");

const editor = new Editor(new Work(start.task));
const queue = new Queue(editor, start.queue);
const flow = new Flow(queue, start.exit);

showBars(editor, queue);
showObjects(editor);
showTones(editor);
showDetails(editor);
showGaze(editor);
showSaving(editor);
listenToPointers(editor);
bindCommands(editor, flow);
flow.start();
