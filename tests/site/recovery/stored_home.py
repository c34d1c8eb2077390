"""A small generated home in the first released format, which every later release must open.

`python -m tests.site.recovery.stored_home` builds it. Once released, it is never built again: a
change of schema needs a migration that makes the tests on this file pass.
"""

import json
import os
import tarfile
import tempfile
from pathlib import Path

import pytest

from tests.live import msod

ARCHIVE = Path(__file__).with_name("home-0.1.tar.xz")
FACTS = Path(__file__).with_name("home-0.1.json")


def unpack(home):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(home, filter="data")
    return home


def expected():
    facts = json.loads(FACTS.read_text())
    return facts | {"predicted": pytest.approx(facts["predicted"], abs=1)}


def facts_of(home, settings=None):
    code = "from tests.site.recovery.stored_facts import tell; tell()"
    done = msod(home, "shell", "--no-imports", "-c", code, settings=settings)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def _fill(folder):
    import numpy as np
    from django.core.management import call_command
    from django.db import connection

    from annotation.campaigns import create_campaign
    from datasets import truth
    from datasets.catalogue import create_dataset
    from datasets.importing import batches
    from datasets.importing.rule import Rule
    from datasets.models import Import, Mask, Revision, Role, Sample
    from modeling.evaluating.launch import start_evaluation
    from modeling.evaluating.methods import Method
    from msod_site.jobs import foreground
    from tests.annotation.gaze.looks import write_export
    from tests.annotation.team import label_all
    from tests.factories import add_sample, box, freeze, person, run_queued_jobs, save, texture
    from tests.modeling.rows import train

    dataset = create_dataset("orchard", "Generated scenes and simulated raters")
    create_dataset("deleted").delete()
    admin = person("admin", dataset, Role.ADMIN, is_superuser=True)
    save(folder / "images/pair_rgb.png", texture(1))
    save(folder / "images/pair_nir.png", texture(2)[..., 0])
    save(folder / "masks/pair.png", box() * 255)
    foreground.run(batches.ingest(dataset, folder, Rule(), foreground=True))
    Import.objects.update(server_path="/captures")
    Sample.objects.update(folder="/captures")

    rgb = add_sample(dataset, "Äpfel", nir=None, tags={"situation": "shadow"})
    cube = np.random.default_rng(0).integers(0, 4096, (4, 48, 64), np.uint16) & 0xF00
    # Numbers that a database could respell, which would change the version's hash.
    settings = {"wavelengths_nm": [450.0, 550.0, 650.0, 850.0], "no_data": -3.4e38}
    settings["offsets"] = [-0.0, 0.0, 1e-07, 2.0]
    add_sample(dataset, "cube", cube=cube, settings=settings, mask=box(size=10))

    raters = [person(f"annotator-{n}", dataset, Role.ANNOTATOR) for n in range(2)]
    campaign = create_campaign(dataset, raters=2, members=raters, accept_from=0)
    for number, rater in enumerate(raters):
        label_all(campaign, rater, box(top=12 + number), note="Simulated")
    run_queued_jobs()
    corrected = truth.store_mask(rgb, box(size=24), Mask.Origin.DRAWN, admin)
    truth.set_ground_truth(corrected, "corrected", note="Larger", user=admin)
    looks = [("P1", "pair.png", 20.5, 20.0, 200), ("P2", "pair.png", 30.0, 25.5, 350)]
    call_command("gaze", write_export(folder / "gaze.csv", looks), dataset="orchard")

    version = freeze(dataset, members={"pair": "train", "Äpfel": "test", "cube": "test"})
    _coarsen(train("quick", version))
    start_evaluation(Method(detector="ft"), version)
    assert all(job.status == "done" for job in run_queued_jobs())
    assert Revision.objects.count() == 3
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
    connection.close()


def _coarsen(model):
    """One bit of each weight is enough here, and keeps the archive small."""
    import numpy as np
    from safetensors import safe_open
    from safetensors.numpy import save

    from msod_site.storage import blobs

    with safe_open(blobs.local_path(model.sha256), "numpy") as file:
        tensors = {name: file.get_tensor(name) for name in list(file.keys())}
        coarse = {name: np.sign(w) * np.abs(w).mean() for name, w in tensors.items() if w.ndim > 1}
        data = save(tensors | coarse, file.metadata())
    blobs.delete(model.sha256)
    model.sha256 = blobs.put_bytes(data)
    model.save()


def _anonymous(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def build():
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        os.environ |= {"MSOD_HOME": str(home), "DJANGO_SETTINGS_MODULE": "msod_site.settings"}
        import django

        django.setup()
        from msod_site.commands import SiteCommand

        SiteCommand().prepare()
        _fill(Path(folder, "captures"))
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            for name in ("msod.sqlite3", "store"):
                archive.add(home / name, name, filter=_anonymous)
        FACTS.write_text(json.dumps(facts_of(home), indent=2, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    build()
