/** Sends the chosen label files as one, with their paths, so that there can be any number. */

import { find } from "../msod/page.js";

const WANTED = /\.(json|xml|png|txt|zip|tar|tgz|gz|bz2|xz)$/i;
const form = find("#labels", HTMLFormElement);

/** @param {File[]} chosen */
function send(chosen) {
  const files = chosen.filter((file) => WANTED.test(file.name));
  const bundle = new DataTransfer();
  bundle.items.add(new File(files, "labels"));
  find("[name=files]", HTMLInputElement, form).files = bundle.files;
  find("[name=listing]", HTMLInputElement, form).value = JSON.stringify(
    files.map((file) => [file.webkitRelativePath || file.name, file.size]),
  );
  find("#sending", HTMLElement).hidden = false;
  form.submit();
}

for (const name of ["files", "folder"]) {
  const input = find(`#${name}`, HTMLInputElement);
  find(`#choose-${name}`, HTMLButtonElement).addEventListener("click", () => input.click());
  input.addEventListener("change", () => send([...(input.files ?? [])]));
}
