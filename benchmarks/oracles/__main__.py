import json

from benchmarks import oracles
from benchmarks.oracles import cases

oracles.build()
answers = {
    "packages": oracles.PACKAGES,
    "objects": oracles.ask_about("objects", cases.with_masks()),
    "fixations": oracles.ask_about("fixations", cases.with_fixations()),
    "masks": oracles.ask_about("fixations", cases.with_masks_as_fixations()),
}
oracles.ANSWERS.write_text(json.dumps(answers, indent=1) + "\n")
print(f"Wrote {oracles.ANSWERS}.")
