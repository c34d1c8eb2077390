from datasets.models.audit import AuditEntry
from datasets.models.fixations import FixationSet
from datasets.models.imports import CameraProfile, Import, ImportChange, PreviewRow
from datasets.models.masks import Blindfold, GroundTruth, Mask
from datasets.models.people import Dataset, Invitation, Membership, Role
from datasets.models.samples import IN_USE, Alignment, AlignmentProposal, Revision, Sample
from datasets.models.tags import Facet, TagSet
from datasets.models.versions import Entry, Subset, Version

__all__ = [
    "IN_USE",
    "Alignment",
    "AlignmentProposal",
    "AuditEntry",
    "Blindfold",
    "CameraProfile",
    "Dataset",
    "Entry",
    "Facet",
    "FixationSet",
    "GroundTruth",
    "Import",
    "ImportChange",
    "Invitation",
    "Mask",
    "Membership",
    "PreviewRow",
    "Revision",
    "Role",
    "Sample",
    "Subset",
    "TagSet",
    "Version",
]
