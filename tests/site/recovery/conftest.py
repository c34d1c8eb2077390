import pytest
from django.conf import settings as configured

from msod_site.recovery import startup
from msod_site.storage import files


@pytest.fixture
def own_store(db, settings, tmp_path):
    """An empty store of the configured kind, without the other tests' files."""
    chosen = configured.STORAGES["default"]
    inside = str(tmp_path / "store")
    location = inside if "disk" in chosen["BACKEND"] else chosen["OPTIONS"]["location"] + inside
    own = chosen | {"OPTIONS": chosen["OPTIONS"] | {"location": location}}
    settings.STORAGES = configured.STORAGES | {"default": own}
    startup.claim_store()
    return files.store()
