"""Each recipe's settings, with limits and help. Forms and command options are made from these.

Nothing here imports torch, so the site can check settings before it queues a job.
"""

from modeling.training.settings.fields import Settings
from modeling.training.settings.paper import CycleGANSettings
from modeling.training.settings.quick import AdaptSettings, QuickSettings

RECIPES: dict[str, type[Settings]] = {
    "quick": QuickSettings,
    "cyclegan": CycleGANSettings,
    "adapt": AdaptSettings,
}
