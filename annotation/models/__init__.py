from annotation.models.campaigns import Campaign, Item, Method, Seat
from annotation.models.editing import Draft, WantedEmbedding
from annotation.models.gaze import (
    Consistency,
    FoundObjects,
    GazeImport,
    GazeMask,
    GazeStudy,
    Observer,
    Viewing,
)
from annotation.models.work import Assignment, Comment, Submission

__all__ = [
    "Assignment",
    "Campaign",
    "Comment",
    "Consistency",
    "Draft",
    "FoundObjects",
    "GazeImport",
    "GazeMask",
    "GazeStudy",
    "Item",
    "Method",
    "Observer",
    "Seat",
    "Submission",
    "Viewing",
    "WantedEmbedding",
]
